"""The camera vehicle, other vehicles and people."""
