"""What `build` fits once: the scaling, the feature mask, the metric and the classifier."""
