"""Checks of one shard: whether it obeys the format, is worth training on, and has what was asked for."""
