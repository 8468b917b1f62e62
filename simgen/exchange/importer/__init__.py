"""Import real cameras' recordings as a clip: choose the cameras, put them on one clock, rectify and copy them.

``clip.py`` is the part that importing videos shares.
"""
