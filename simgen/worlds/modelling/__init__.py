"""Tools and models for building any procedural world: solids, outlines, noise, textures, plants and people.

Nothing here knows about streets. Lengths are in metres, z is up, and faces are anticlockwise seen from the front.
"""
