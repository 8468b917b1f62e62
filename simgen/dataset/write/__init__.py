"""Write shards while their clips are being made, in memory that does not grow with the clip."""
