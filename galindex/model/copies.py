"""Which rows of stored features are one image."""

import numpy as np

from galindex.model.scaling import fit_scaling
from galindex.neighbours.copies import near_copies


def copy_groups(features: np.ndarray) -> np.ndarray:
    """A group number for each row, shared by copies of one image, whether exact or saved again."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    scaled = fit_scaling(features[:: 1 + len(features) // 10_000], "robust")(features).astype(np.float32)
    first, second, _ = near_copies(scaled)
    links = coo_array((np.ones(len(first)), (first, second)), shape=(len(features), len(features)))
    return connected_components(links, directed=False)[1]
