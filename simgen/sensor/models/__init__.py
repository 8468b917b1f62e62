"""The pixel models, each in a module or folder of its own. ``registry`` finds them by ``sensor.model``."""
