"""What ``simgen info`` reads: each shard's statistics, and the status files of runs in progress."""
