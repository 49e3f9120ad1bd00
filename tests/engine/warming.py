"""Imported for its effect: what a command needs is loaded, and no thread has been started."""

import importlib.util

import cv2

from galindex.features.describe import describe
from galindex.features.pipeline import Pipeline
from galindex.images.loading import read_array
from galindex.model.recipe import load_recipe
from tests.engine.support import PLAIN, picture

cv2.setNumThreads(0)
describe(read_array(picture(0)), Pipeline(tuple(load_recipe(PLAIN).families)))
for module in (
    "library.index",
    "indexing.build",
    "indexing.refit",
    "inputs.join",
    "images.discovery",
    "indexing.remove",
):
    importlib.import_module(f"galindex.{module}")
for module in ("loky", "psutil", "pyarrow.csv", "pandas"):
    if importlib.util.find_spec(module):
        importlib.import_module(module)
