"""Step the sensors of a whole rig on a GPU, with the pixel models' own functions. These modules load ``numba.cuda``.

A step only copies its frames into a queue. When that holds a *batch*, one launch takes each pixel through all its
steps, and writes the events anywhere. They are then sorted and unpacked on the GPU, and come back in one copy.
"""
