"""The vehicles and walkers of a clip, and how scenario scripts control them."""
