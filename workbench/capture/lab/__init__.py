"""The neuron lab for capture: episodes played again, altered or not, and what they show."""
