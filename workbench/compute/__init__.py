"""Where and how work runs: worker processes, a cluster, and compiled kernels."""
