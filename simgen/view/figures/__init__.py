"""The figures on a preview page, with one module for each thing that is drawn."""
