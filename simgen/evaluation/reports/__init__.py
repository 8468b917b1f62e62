"""The scores as a ``Report``, and its tables, plots and files."""
