"""Data sets on disk: one HDF5 file (a shard) for each clip, in a folder with its manifest and plans.

The subpackages define, read, write and check the format. ``summary``, ``verify`` and ``shear`` build on them.
"""
