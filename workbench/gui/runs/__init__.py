"""The list of runs, and making new ones by training or importing."""
