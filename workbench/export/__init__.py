"""Figures, tables, videos and reports. The only user of matplotlib, which loads on first use."""
