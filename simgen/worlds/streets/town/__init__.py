"""Put buildings, props and plants on a map's ground, and lay out its walkways. Start at ``build.py``.

A town has four layers, each placed by a module of ``placement``: rows of buildings along the pavement, plots with
gardens or yards, the roadside's lamps, signs and trees, and the countryside out to 330 m from the roads.

To change a map, edit ``styles.py`` for what stands on it, ``buildings/designs.py`` for kinds of building and
``buildings/facades.py`` for kinds of wall and window. A new prop also needs an entry in ``catalogue.py``.
"""
