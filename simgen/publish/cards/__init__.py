"""The files that describe a publication: its card, licence, index and Croissant record."""
