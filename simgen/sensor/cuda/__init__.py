"""The sensors of a whole rig on a GPU, from the pixel models' own functions. Its modules load ``numba.cuda``."""
