"""Simulate the camera vehicle, other vehicles and people, which are all called actors. Start at ``simulation.py``.

Ten times a second, ``stepper.py`` runs the ``kernels``: each actor extends its route over the graph of ``paths``,
claims (reserves) the stretch ahead, and moves along the part of it that no earlier claim still needs. Right of way is
first come, first served, and signals and signs are only scenery. Nobody overtakes within a lane, and vehicles change
lane only in junctions or under a script. ``kernels/records.py`` defines the terms.
"""
