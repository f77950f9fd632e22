"""The neuron lab, for any study: ablations, probes and trajectories, and their views."""
