"""The renderer's loops for a CPU. Threads share out *windows*, which are runs of neighbouring tiles in one row.

A window is divided into ``blocks`` of eight pixels, each of which is one SIMD vector. It passes through three stages:

1. In each view, ``visibility`` fills the ``depth_buffer`` with the nearest face at each of a pixel's eight samples.
2. ``fragments`` lists, for each face, the blocks that show it and its share of their pixels.
3. ``face_shading`` adds each face's light to its pixels, in several views at once. ``look_ups`` and ``taps`` read its
   textures and shadow maps.

``window`` is the kernel that runs these stages, in a thread's ``workspace``.
"""
