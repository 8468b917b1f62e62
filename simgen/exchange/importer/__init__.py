"""Import real cameras' recordings as a clip: choose the cameras, put them on one clock, rectify and copy them.

The video importer uses ``clip.py`` too.
"""
