"""The release's number."""

__version__ = "0.9.0"
