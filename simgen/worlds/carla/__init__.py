"""A CARLA server as a world: it draws the frames, and simgen drives the traffic and the cameras.

``world`` is the entry point, and ``clip_setup`` prepares a clip step by step. ``server`` inspects and restores a
server, ``client`` is the connection during one clip, and ``traffic`` and ``cameras`` are what a clip spawns.
"""
