"""Validated settings, their loading, and the plan of clips."""
