"""Read shards and data sets, from the disk or the Hugging Face Hub."""
