"""Run subkernels on a GPU, as CUDA device functions that are compiled from the same source as the CPU's code.

So shading and the pixel models are written once, and only the loops around them twice. To write such a loop:

- Put ``@GpuKernel``, from ``runtime``, on a function of one thread. Threads share nothing but ``atomics``.
- Mark float32 work, and any call of code for SIMD vectors, with ``single_precision`` from ``device_functions``.
- Where the GPU needs another body for a subkernel, register it with ``device_override``.
- Test it without a GPU, with ``emulated`` and ``compiled_to_ptx`` from ``tests/compute/cuda/backends.py``.

These modules load ``numba.cuda``, so code that a CPU run imports must not import them.
"""
