"""Turn any scene description into a world's ``Drive``: choose the time steps, and render them."""
