"""A ``Reader`` for each way in which light fields are stored: single files, folders of views, and shards."""
