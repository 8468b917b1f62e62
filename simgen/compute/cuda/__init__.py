"""Run subkernels on a GPU, as CUDA device functions that are compiled from the same source as the CPU's code.

Start with ``runtime``, which has the memory operations and ``GpuKernel``. These modules load ``numba.cuda``, so code
that a CPU run imports must not import them.
"""
