"""Talking to a CARLA server outside a clip: its address, its maps, and saving and restoring its state."""
