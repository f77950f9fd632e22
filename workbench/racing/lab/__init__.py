"""The neuron lab for racing. Neurons are numbered through z, then through h."""
