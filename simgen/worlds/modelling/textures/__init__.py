"""Tools for drawing textures, and ready-made textures of wood, metal and masonry.

A texture is float32 (H, W, 4) with linear albedo in RGB. ``simgen.render.materials.Texture`` says what its alpha means.
"""
