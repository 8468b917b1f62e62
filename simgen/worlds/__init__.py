"""What the cameras see, and how they move. ``interface`` says what a world must provide.

``streets`` and ``carla`` are the two worlds. ``rendered``, ``motion`` and ``modelling`` are parts for building one.
"""
