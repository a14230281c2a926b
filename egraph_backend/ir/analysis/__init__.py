"""What can be derived from a function: dominators, loops, frequencies, uses and known bits."""
