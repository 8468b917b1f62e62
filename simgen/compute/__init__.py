"""Compile numerical code, so that the renderer and the sensors are written once and run on the CPU or a GPU.

``jit`` compiles Python functions with numba, ``simd`` and ``memory`` give them explicit vector instructions, and
``cuda`` turns the same functions into GPU code. A *kernel* is a compiled function that Python calls, and a *subkernel*
is one that only compiled code calls.
"""
