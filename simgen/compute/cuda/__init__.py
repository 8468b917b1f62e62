"""The second compile target: subkernels as CUDA device functions, from the same source.

Importing its modules loads ``numba.cuda``, so a CPU run never does.
"""
