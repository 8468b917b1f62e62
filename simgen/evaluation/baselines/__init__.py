"""Methods that learn nothing, and controls that spoil a method's input, to compare a trained network with."""
