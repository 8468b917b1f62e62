"""The renderer on a GPU. The formulas are the CPU's; only the loops around them are here."""
