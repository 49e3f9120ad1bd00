"""Inputs whose answers are known by construction."""

import numpy as np

from galindex.evaluation.labelled import LabelledSet
from galindex.model.recipe import load_recipe


def formula_picture():
    """A tilted, ringed ellipse on ripples, made by whole-number arithmetic so that it never changes."""
    row, column = np.mgrid[:60, :75]
    x, y = column - 38, row - 29
    reach = x * x + 2 * y * y + x * y
    glow = np.maximum(0, 200 - reach // 4) + 20 * (reach // 90 % 2) * (reach < 700)
    bands = [glow // 2 + (3 * row + 5 * column) % 31, 3 * glow // 4 + row * column % 23, glow + column // 3]
    return np.dstack(bands).astype(np.uint8)


def blobs(count, width, classes=3, gap=6.0, seed=0):
    """Unit noise, in which class c stands out by `gap` in column c alone."""
    numbers = np.arange(count) % classes
    features = np.random.default_rng(seed).normal(size=(count, width))
    features[np.arange(count), numbers] += gap
    return features.astype(np.float32), numbers


def labelled(features, classes, groups=None):
    count, names = len(classes), np.array([f"class {number}" for number in range(classes.max() + 1)])
    groups = np.arange(count) if groups is None else groups
    ids = [f"g{number}" for number in range(count)]
    return LabelledSet(ids, features, classes, names, groups, np.full((count, 2), np.nan), [])


def quick_recipe(name, **selection):
    return load_recipe(name).changed(selection={"population": 6, "iterations": 3} | selection)
