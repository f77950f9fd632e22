"""A run with its study, and the `Study` class that each study extends."""
