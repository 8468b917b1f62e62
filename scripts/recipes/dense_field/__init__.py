"""What a dense field of events is for, as docs/guides/dense-fields.md describes."""
