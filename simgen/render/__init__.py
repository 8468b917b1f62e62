"""A software rasteriser for camera arrays, independent of ``simgen.worlds``.

A world describes what to draw with the modules at this level: ``scene`` (the ``SceneDescription``), ``mesh``,
``materials`` and ``lights``. ``renderer`` draws it. The folders are internal: ``raster`` and ``shading``
hold the formulas, written once, and ``cpu`` and ``cuda`` hold the loops around them. ``baking`` computes a room's
light, once a clip.

Every rendering artefact would become a false event, so the renderer avoids these:

| Artefact | What prevents it |
|---|---|
| Crawling edges | Eight coverage samples a pixel (MSAA). Each face that a pixel shows is shaded once |
| Shimmering textures | Mip maps, and anisotropic filtering with two taps (look-ups) at grazing angles |
| Flickering bright lines | A decal, such as a road marking, is weighted by its exact area in each pixel |
| Sparkling leaves and fences | Alpha to coverage, in an order of samples that is fixed for each face |
| Shadow acne and aliasing | Mip-mapped shadow maps, drawn once. Moving bodies cast the filtered shadows of boxes |
| Sparkling highlights | Reflections widen with the turn of the normal within a pixel |
| Popping | There is no level of detail and no far plane |
| Z-fighting | Each face has a fixed depth bias, under 0.01%, which is removed from the depth labels |
| Banding | Events come from floating-point light, before any rounding to 8 bits |

Each view is shaded separately. Resampling light that was shaded once, at the array's centre, would be quicker, but
changes the events. Even at three samples a pixel, its blur loses an eighth of them. It also gives all rows of cameras
the centre's texture filter, which moves their counts by up to 5%.
"""
