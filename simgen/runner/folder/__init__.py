"""Look after a run's output folder: what may be added to it, who is making which clip, resuming and cleaning up."""
