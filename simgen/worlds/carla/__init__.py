"""A CARLA server as a world: it draws the frames, and simgen drives the traffic and the cameras.

``world`` is the entry point, and ``clip_setup`` shows the course of a clip. ``server`` inspects and restores a server,
``client`` holds it during one clip, and ``traffic`` and ``cameras`` are what a clip spawns on it.
"""
