"""Arms of seeds, statistics over them, and curves through training."""
