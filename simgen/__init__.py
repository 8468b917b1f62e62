"""Light-field event-camera data sets from simulated drives."""
