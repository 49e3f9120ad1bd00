"""Imported for its effect: what a command needs is loaded, and no thread has been started."""

import importlib.util
import pkgutil

import cv2

from galindex.features.describe import describe
from galindex.features.pipeline import Pipeline
from galindex.images.loading import read_array
from galindex.model.recipe import load_recipe
from tests.engine.support import PLAIN, picture

cv2.setNumThreads(0)
for recipe in (PLAIN, "default"):
    describe(read_array(picture(0)), Pipeline(tuple(load_recipe(recipe).families)))
for package in ("library", "indexing", "inputs", "images", "catalogues", "output", "model"):
    for module in pkgutil.iter_modules(importlib.import_module(f"galindex.{package}").__path__):
        importlib.import_module(f"galindex.{package}.{module.name}")
for module in (
    "loky",
    "psutil",
    "pyarrow.csv",
    "pandas",
    "astropy.table",
    "sklearn.svm",
    "scipy.sparse.csgraph",
):
    if importlib.util.find_spec(module):
        importlib.import_module(module)
