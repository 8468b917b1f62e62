"""Data sets on disk: one HDF5 file (a shard) for each clip, in a folder with its manifest and plans.

The folders are the machinery. ``summary``, ``verify`` and ``shear`` are whole operations on a data set.
"""
