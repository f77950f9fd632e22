"""The release's number."""

__version__ = "0.5.0"
