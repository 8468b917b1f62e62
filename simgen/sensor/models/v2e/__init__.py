"""v2e's pixel model, solved in continuous time: mismatch, a low-pass filter, leak, shot noise and hot pixels.

``sensor`` is the public class, and ``pixels`` keeps its state. A step is ``screening`` and then ``firing``.
"""
