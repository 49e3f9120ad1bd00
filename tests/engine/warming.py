"""Imported for its effect: what a command needs is loaded, and no thread has been started."""

import importlib.util

import cv2

from galindex.describing.describe import describe
from galindex.reading import read_array
from galindex.recipe import load_recipe
from tests.engine.support import PLAIN, picture

cv2.setNumThreads(0)
describe(read_array(picture(0)), load_recipe(PLAIN).families)
for module in ("index", "indexing.build", "indexing.refit", "join", "indexing.remove"):
    importlib.import_module(f"galindex.{module}")
for module in ("loky", "psutil", "pyarrow.csv", "pandas"):
    if importlib.util.find_spec(module):
        importlib.import_module(module)
