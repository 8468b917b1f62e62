"""Models of the things in a street: vehicles, lamps, signs, street furniture, barriers and what stands in yards.

Each model is a function of a random generator. ``town/catalogue.py`` lists them, and ``town/placement`` places them.
People and plants are in ``simgen.worlds.modelling``.
"""
