"""The geometry of a real array: its calibration, its grid and its rectification."""
