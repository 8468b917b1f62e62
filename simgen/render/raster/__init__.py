"""Geometry and texture formulas that the CPU and the GPU share, and the record types that their kernels read."""
