"""Making clips: one in a process of its own, and many on the cores of a machine."""
