"""From a panel to files for a paper: the export dialog and the tray."""
