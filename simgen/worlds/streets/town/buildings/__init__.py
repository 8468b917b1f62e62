"""Model single buildings: their designs, walls, roofs, shops and facade textures. Start at ``build.py``."""
