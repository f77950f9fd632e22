"""The Findings page, with a card for each question."""
