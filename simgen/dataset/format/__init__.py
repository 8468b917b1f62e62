"""The definition of the format: file layout, attributes, manifest, labels, and the rules that data must obey."""
