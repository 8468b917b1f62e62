"""Convert light fields into a super-resolution benchmark, and summarise and verify one."""
