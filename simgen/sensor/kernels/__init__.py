"""Compiled building blocks that the pixel models share."""
