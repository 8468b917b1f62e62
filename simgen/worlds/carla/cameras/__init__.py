"""CARLA's cameras: attaching them, choosing their exposure, and decoding and checking what they send."""
