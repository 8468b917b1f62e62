"""What is scored: the scenes and clips that are chosen, and the inputs and targets that each task makes of them."""
