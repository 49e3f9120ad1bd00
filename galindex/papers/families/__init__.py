"""The descriptors of the `paper` and `seo` recipes, measured on the whole frame."""
