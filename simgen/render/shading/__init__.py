"""The colour of a point: its material, the light that reaches it, shadows, the sky and fog. CPU and GPU share it."""
