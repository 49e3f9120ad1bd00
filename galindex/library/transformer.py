"""Images as features, for scikit-learn."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from galindex.errors import BadImageError, GalindexError
from galindex.features.description import Description
from galindex.features.families import feature_names
from galindex.features.job import Task, describe_all
from galindex.features.pipeline import Pipeline
from galindex.images.source import Source
from galindex.inputs import arrays
from galindex.inputs.inputs import Inputs
from galindex.inputs.options import InputOptions, PathLike, Sources
from galindex.library.sources import Paths
from galindex.model.recipe import load_recipe
from galindex.model.scaling import fit_scaling


class ImageFeatures(TransformerMixin, BaseEstimator):
    """Turns a list or stack of arrays, or a list of files, into a row of scaled features for each.

    Args:
        config: The recipe whose `families` of features are measured, by name or as a file.
        hdu, bands, workers: How to read the images; see `help(galindex.build)`.
    """

    def __init__(
        self,
        config: PathLike = "default",
        *,
        hdu: str | int | None = None,
        bands: str | None = None,
        workers: int | None = None,
    ) -> None:
        self.config, self.hdu, self.bands, self.workers = config, hdu, bands, workers

    def fit(self, X: Sources, y: Any = None) -> Self:
        """Learn each feature's mean and spread.

        Args:
            X: The images: a list or stack of arrays, or a list of files.
            y: Not used; scikit-learn passes the labels here.

        Returns:
            This transformer.
        """
        self.fit_transform(X)
        return self

    def fit_transform(self, X: Sources, y: Any = None) -> np.ndarray:
        """`fit` and then `transform`, with each image measured once.

        Args:
            X: The images: a list or stack of arrays, or a list of files.
            y: Not used; scikit-learn passes the labels here.

        Returns:
            An array with a row for each image and a column for each feature.
        """
        recipe = load_recipe(self.config)
        self.pipeline_ = Pipeline(tuple(recipe.families), recipe.subject == "galaxy")
        features = self._described(X)
        self.scaling_ = fit_scaling(features, "robust")
        return self.scaling_(features)

    def transform(self, X: Sources) -> np.ndarray:
        """Measure images, and scale their features as `fit` learned. One that is lacking counts as average.

        Args:
            X: The images: a list or stack of arrays, or a list of files.

        Returns:
            An array with a row for each image and a column for each feature.
        """
        check_is_fitted(self, "scaling_")
        return self.scaling_(self._described(X))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the columns that `transform` gives.

        Args:
            input_features: Not used; images have no columns.

        Returns:
            An array of names.
        """
        check_is_fitted(self, "scaling_")
        return np.array(feature_names(self.pipeline_.families), object)

    def _described(self, images: Sources) -> np.ndarray:
        """Each path is listed by itself, since a sample drawn with replacement repeats some."""
        options: InputOptions = {"hdu": self.hdu, "bands": self.bands, "workers": self.workers}
        items = arrays.listed(images, Inputs([], options, None).reading)
        paths = Paths(items, options, None)
        sources = [source for path in paths for source in Inputs([path], options, None).sources()]
        tasks = [Task(source) for source in sources if isinstance(source, Source)]
        found = [
            outcome
            for _, outcome in describe_all(
                self.pipeline_, tasks, len(tasks), workers=self.workers, picture=None
            )
        ]
        if fault := next((one for one in (*sources, *found) if isinstance(one, BadImageError)), None):
            raise fault
        if len(found) != len(items) or not items:
            raise GalindexError(
                f"{len(items):,} items hold {len(found):,} images; give one file or array for each row"
            )
        return np.array([one.features for one in found if isinstance(one, Description)])
