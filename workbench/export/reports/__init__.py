"""Reports: a folder with one HTML page, and the figures and tables that it shows."""
