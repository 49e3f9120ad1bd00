"""From a regression's left-out errors to intervals and probabilities that hold."""

import math

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from galindex.model.learners import quantile_line
from galindex.parallel.apart import apart_from_faiss
from galindex.prediction.basis import Basis

COVERAGE = 0.9
ROWS_PER_CLUE, QUANTILE_ROWS = 60, 4000
SKEWED = 30  # the largest value over the median, beyond which the logarithm is predicted
BIAS_PENALTY, SLOPE_PENALTY = 1.0, 0.004
BEND = 0.15  # scores near a class's share say more, step for step, than those far from it


class Numbers:
    """A value, and the ends of an interval that is wider where such galaxies' errors were larger."""

    def __init__(self, basis: Basis, values: np.ndarray, quality: np.ndarray) -> None:
        self._is_log = values.min() > 0 and values.max() > SKEWED * np.median(values)
        # A bound that many share, such as a vote of 0, is one that none can pass.
        low, high = (
            end if np.count_nonzero(values == end) > 2 else beyond
            for end, beyond in ((values.min(), -np.inf), (values.max(), np.inf))
        )
        self._bounds = max(low, 0) if values.min() >= 0 else low, high
        values = np.log(values) if self._is_log else values
        self._mean, self._spread = values.mean(), values.std() or 1
        scaled = ((values - self._mean) / self._spread)[:, None]
        self._value = basis.ridge(scaled)
        misses = np.abs(scaled - self._value.left_out) + 1e-6
        self._miss = basis.ridge(np.sqrt(misses))  # the root keeps a few wild values from ruling it
        self._least_miss = 0.3 * np.sqrt(misses).mean()
        clues = _clues(self._value.clues, np.maximum(self._miss.clues, self._least_miss), quality)
        self._range = np.nan_to_num(np.fmin.reduce(clues)), np.nan_to_num(np.fmax.reduce(clues))
        self._usual = np.ma.median(np.ma.masked_invalid(clues), axis=0).filled(0)
        self._count = len(values) // ROWS_PER_CLUE
        design, logs, step = self._design(clues), np.log(misses[:, 0]), -(-len(values) // QUANTILE_ROWS)
        self._slopes = (
            apart_from_faiss(quantile_line, design[::step], logs[::step], COVERAGE)
            if self._count
            else np.empty(0)
        )
        # The conformal quantile, allowing for the slopes having been fitted to these same errors.
        rank = math.ceil(COVERAGE * (len(values) + 1) + design.shape[1] / 4)
        self._offset = np.sort(logs - design @ self._slopes)[min(rank, len(values)) - 1]

    def __call__(self, similarities: np.ndarray, quality: np.ndarray) -> np.ndarray:
        value = self._value(similarities)
        clues = _clues(value, np.maximum(self._miss(similarities), self._least_miss), quality)
        reach = np.exp(self._design(clues) @ self._slopes + self._offset)
        found = self._mean + self._spread * (value + reach[:, None] * (0, -1, 1))
        return np.clip(np.exp(found) if self._is_log else found, *self._bounds)

    def _design(self, clues: np.ndarray) -> np.ndarray:
        """As many of the clues, and then of their squares, as there are rows to fit."""
        low, high = self._range
        linear = (np.where(np.isnan(clues), self._usual, clues.clip(low, high)) - self._usual) / np.where(
            high > low, high - low, 1
        )
        return np.hstack([linear, linear**2])[:, : self._count]


def _clues(value: np.ndarray, miss: np.ndarray, quality: np.ndarray) -> np.ndarray:
    return np.hstack([np.log(miss), np.log1p(quality[:, :1]), value, np.log1p(quality[:, 1:])])


class Chances:
    """A probability for each of `count` classes: a softmax of the scores, fitted to left-out ones."""

    def __init__(self, basis: Basis, classes: np.ndarray, count: int) -> None:
        self._seen, own, sizes = np.unique(classes, return_inverse=True, return_counts=True)
        self._count, marks = count, np.eye(len(sizes))[own]
        self._scores, self._shares = basis.ridge(marks), sizes / len(own)
        terms, prior = self._terms(self._scores.clues), np.log(self._shares)
        # The slopes' penalty keeps classes that a few labels happen to part cleanly from seeming certain.
        penalties = np.repeat([SLOPE_PENALTY, BIAS_PENALTY], [2, len(sizes)])

        def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            chances = softmax(terms @ parameters[:2] + prior + parameters[2:], axis=1)
            value = -np.log(chances[np.arange(len(own)), own] + 1e-300).sum()
            gradient = np.append(np.tensordot(chances - marks, terms), (chances - marks).sum(axis=0))
            return value + penalties @ parameters**2 / 2, gradient + penalties * parameters

        bounds = [(0, None)] * 2 + [(None, None)] * len(sizes)
        found = minimize(loss, np.append([3, 0], 0 * prior), jac=True, method="L-BFGS-B", bounds=bounds).x
        self._slopes, self._bias = found[:2], prior + found[2:]

    def __call__(self, similarities: np.ndarray, quality: np.ndarray) -> np.ndarray:
        chances = np.zeros((len(similarities), self._count))
        chances[:, self._seen] = softmax(
            self._terms(self._scores(similarities)) @ self._slopes + self._bias, axis=1
        )
        return chances

    def _terms(self, scores: np.ndarray) -> np.ndarray:
        return np.stack([scores - self._shares, BEND * np.tanh((scores - self._shares) / BEND)], axis=2)
