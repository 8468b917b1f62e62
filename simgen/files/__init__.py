"""Safe access to files of any kind: paths, atomic writes, checksums, folder locks, and readers with size limits."""
