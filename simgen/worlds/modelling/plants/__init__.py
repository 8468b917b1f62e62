"""Models of trees, shrubs and rocks, and the textures of their leaves and bark."""
