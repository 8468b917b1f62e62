"""Motion models, which move the camera rig: one module for each.

A motion model gives the rig's pose as a rigid (4, 4) transform from the rig's OpenCV axes (x right, y down, z forward)
to the axes of what carries it, such as a vehicle or the world. The pose must be a function of the time asked for, and
not of earlier calls, because renderers ask for times out of order and before t = 0. Its velocity must be continuous,
since every jump would fire false events. All randomness comes from the generator that the model is constructed with.
"""
