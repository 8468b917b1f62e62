"""Simulate the camera vehicle, other vehicles and people. Start at ``simulation.py``."""
