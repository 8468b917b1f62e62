"""Carry out a scenario script's commands in the built-in traffic. Start at ``stage.py``."""
