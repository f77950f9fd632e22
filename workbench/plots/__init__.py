"""What a panel is: marks, colours, controls, the selection, views and pages. Nothing here draws."""
