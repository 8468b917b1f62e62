"""Step the sensors of a whole rig on a GPU, with the pixel models' own functions. These modules load ``numba.cuda``.

A step is three launches and one wait. Screening has a thread for each pixel, and lists the candidates. Firing has a
thread for each candidate, and writes events to any free slot. Ordering has a thread for each event, and moves it to its
place by pixel, so that the result does not depend on the order in which threads ran. The host then sorts by time.
"""
