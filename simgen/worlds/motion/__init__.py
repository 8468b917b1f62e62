"""Motion models, which move the camera rig: one module for each. Today there is only the vehicle's.

A model gives the rig's pose as a rigid (4, 4) transform from the rig's OpenCV axes (x right, y down, z forward) to the
axes of what carries it. The world moves that carrier, and passes on whatever state of it the model needs, such as its
speed. The pose must depend only on those arguments and the time, not on earlier calls, because renderers ask for times
out of order and before t = 0. Its velocity must be continuous, since every jump would fire false events. All randomness
comes from the generator that the model is constructed with.
"""
