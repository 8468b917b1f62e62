"""Where a job runs: in a worker process of its own, on this machine or on a node of a Ray cluster."""
