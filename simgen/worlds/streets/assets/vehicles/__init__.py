"""Models of cars, vans, trucks and buses. Start at ``models.py``."""
