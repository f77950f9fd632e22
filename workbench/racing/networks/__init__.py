"""The VAE and the MDN-RNN in torch, for training. Only workers import this."""
