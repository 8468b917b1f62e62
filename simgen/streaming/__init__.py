"""Turn a planned clip into chunks of events, poses and key frames, without touching the disk.

This is the only loop from a world to events. The shard writer, the GPU self-check and ``simgen.stream`` all consume it.
"""
