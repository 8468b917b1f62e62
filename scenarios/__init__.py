"""The shipped scenarios, installed as ``simgen.scenarios``."""
