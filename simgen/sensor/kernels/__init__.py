"""Compiled building blocks that the pixel models share.

Only a few pixels fire in a step, so every model works in two passes. *Screening* looks at all pixels, several at a time
in SIMD vectors, lists the *candidates* that may fire, and bounds the number of their events. It changes no state.
*Firing* then takes the candidates one by one, and writes their events as ``keys``. On the CPU, ``curved_batches`` does
both in one pass, and undoes a step that is refused.
"""
