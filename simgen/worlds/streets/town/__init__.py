"""Put buildings, props and plants on a map's ground, and lay out its walkways. Start at ``build.py``."""
