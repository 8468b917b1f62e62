"""Build a map's lanes and ground. Start at ``build.py``.

``procedural`` or ``opendrive`` makes a ``RoadPlan``, and ``surface`` turns that plan into a mesh.
"""
