"""The release's number."""

__version__ = "0.8.0"
