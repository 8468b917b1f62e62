"""The renderer's loops for a CPU. Threads share out *windows*, which are runs of neighbouring tiles in one row.

Each window passes through three stages:

1. ``visibility`` finds the nearest face at each of a pixel's eight samples, which fill one SIMD vector.
2. ``fragments`` turns the samples into (face, pixel, share of the pixel), sorted by face.
3. ``window`` shades sixteen fragments of one face at a time, and adds them up.
"""
