"""Run a data set's jobs: plan them, hand them to slots, and keep the output folder in order.

``plan`` decides what to make, ``supervisor.py`` gives the jobs out through the interface in ``slot.py``, ``workers``
runs each in a process of its own, and ``record.py`` is what that process does.
"""
