"""``simgen convert``: make, summarise and verify a super-resolution benchmark, or shear event clips."""
