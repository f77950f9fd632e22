"""Other tools' learning curves, as runs of a study that has nothing but a curve."""
