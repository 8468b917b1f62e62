"""Choose where things stand: rows of buildings, plots, street lamps and other roadside props, and woods."""
