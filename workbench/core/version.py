"""The release's number."""

__version__ = "0.7.0"
