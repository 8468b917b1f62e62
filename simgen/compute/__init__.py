"""Compiling numerical code. The renderer and the sensors are written once, and run on the CPU or a GPU.

``jit`` compiles Python functions with numba, ``simd`` and ``memory`` give them explicit vector instructions, and
``cuda`` turns the same functions into GPU code.
"""
