"""The built-in world (``world: builtin``): generated towns with traffic, drawn by our renderer.

A map is made in this order: ``roads`` builds the lanes and the ground, ``town`` puts buildings and the things of
``assets`` on it, ``traffic`` moves a clip's vehicles and people, and ``scene`` describes it all to the renderer.
"""
