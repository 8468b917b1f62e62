"""Plan a run before anything is written: which clips are still to be made, and what they will cost."""
