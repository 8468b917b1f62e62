"""What can be published. One module for each kind of folder verifies it and returns its ``Content``."""
