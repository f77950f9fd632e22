"""The functions that draw the lab's panels. `analysis/panels.py` says which a study gets."""
