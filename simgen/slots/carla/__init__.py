"""CARLA servers as slots: launching and restarting them, and the checks of ``simgen doctor --carla``."""
