"""Plan the roads of the built-in maps, from the street layouts in ``layouts.py``."""
