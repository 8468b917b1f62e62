"""The slots that the runner hands its jobs to: shares of the cores, GPUs, and CARLA servers.

Each implements ``simgen.runner.slot``, and ``options.py`` chooses among them.
"""
