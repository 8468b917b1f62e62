"""Plan the roads of a map from an OpenDRIVE (.xodr) file. Start at ``planner.py``."""
