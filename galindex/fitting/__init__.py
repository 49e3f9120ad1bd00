"""The model that `build` fits once: the feature mask, the normalisation and, if asked for, an SVM."""
