"""Statistics that tell how alike two event streams are, real or simulated, for ``simgen info --compare``."""
