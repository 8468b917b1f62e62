"""Where a clip came from, and whether the same material lies in two splits or in a model's training data."""
