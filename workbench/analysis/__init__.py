"""What both studies' neuron labs share. Arrays in; arrays, plots and tables out."""
