"""Turn a road plan into the ground's mesh: asphalt, kerbs, pavements, paint, bridges, tunnels, water and terrain."""
