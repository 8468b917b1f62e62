"""What to generate: a scenario's settings, how they are read from YAML or Python, and the clips planned from them."""
