"""How good a set of features is: how well the k nearest neighbours type galaxies of other folds."""

import numpy as np

from galindex.model.folds import stratified_folds
from galindex.parallel.compiled import kernel
from galindex.parallel.threads import in_threads

BLOCK_ROWS = 128  # so that a block of distances stays in the processor's cache


class KnnFitness:
    """Cross-validated k-NN on fixed folds. Call it with one vector for each of the classes it was given."""

    def __init__(self, classes: np.ndarray, neighbours: int, folds: int, rng: np.random.Generator) -> None:
        self.folds = stratified_folds(classes, folds, rng)
        self._order = np.argsort(self.folds, kind="stable")
        self._classes = classes[self._order].astype(np.int64)
        self._sorted_folds = self.folds[self._order]
        self._sizes = np.bincount(self.folds)
        self._neighbours = int(min(neighbours, len(classes) - self._sizes.max()))

    def accuracy(self, vectors: np.ndarray) -> float:
        """Eq. 15 of Abd El Aziz et al., from 0 to 1: the mean over folds of the share typed correctly.

        A tied vote goes to the lowest class, as in scikit-learn.
        """
        correct = self._votes(vectors).argmax(axis=1) == self._classes
        return float(np.mean(np.bincount(self._sorted_folds, correct) / self._sizes))

    def precision(self, vectors: np.ndarray) -> float:
        """The share of neighbours in the right class, averaged half over galaxies and half over classes.

        Every neighbour counts, so it varies far less by chance than accuracy does.
        """
        right = self._votes(vectors)[np.arange(len(vectors)), self._classes] / self._neighbours
        counts = np.bincount(self._classes)
        by_class = np.bincount(self._classes, right)[counts > 0] / counts[counts > 0]
        return float(right.mean() + by_class.mean()) / 2

    def _votes(self, vectors: np.ndarray) -> np.ndarray:
        centred = (vectors - vectors.mean(axis=0))[self._order].astype(np.float32)
        # One product gives |y|² - 2x·y, which orders the neighbours y of x as their distances do.
        queries = np.column_stack([centred, np.ones(len(centred), np.float32)])
        others = np.vstack([-2 * centred.T, np.einsum("ij,ij->i", centred, centred)])
        votes = np.zeros((len(centred), self._classes.max() + 1), dtype=np.int64)
        ends = np.cumsum(self._sizes)

        def vote_in(fold: int) -> None:
            start, end = ends[fold] - self._sizes[fold], ends[fold]
            for block in np.array_split(np.arange(start, end), -(-self._sizes[fold] // BLOCK_ROWS)):
                rows = slice(block[0], block[-1] + 1)
                scores = queries[rows] @ others
                scores[:, start:end] = np.inf
                _count_votes(scores, self._classes, self._neighbours, votes[rows])

        in_threads(vote_in, range(len(ends)))
        return votes


@kernel
def _count_votes(scores: np.ndarray, classes: np.ndarray, k: int, votes: np.ndarray) -> None:
    """Tally the classes of the k lowest scores in each row.

    The k-th lowest of many strided minima bounds the k-th lowest score, so few strides need a second look.
    """
    count = scores.shape[1]
    lanes = min(count, max(128, 4 * k))
    lowest = np.empty(lanes, np.float32)
    best, best_class = np.empty(k, np.float32), np.empty(k, np.int64)
    for query in range(len(scores)):
        row = scores[query]
        lowest[:] = np.inf
        for first in range(0, count, lanes):
            part = row[first : first + lanes]
            for lane in range(len(part)):
                lowest[lane] = part[lane] if part[lane] < lowest[lane] else lowest[lane]
        bound = np.float32(np.inf)
        for lane in range(lanes):
            if lowest[lane] < bound:
                below = 0
                for other in range(lanes):
                    below += lowest[other] <= lowest[lane]
                if below >= k:
                    bound = lowest[lane]
        found = 0
        for lane in range(lanes):
            if lowest[lane] <= bound:
                for column in range(lane, count, lanes):
                    score = row[column]
                    if score <= bound and (found < k or score < best[k - 1]):
                        rank = min(found, k - 1)
                        while rank and best[rank - 1] > score:
                            best[rank], best_class[rank] = best[rank - 1], best_class[rank - 1]
                            rank -= 1
                        best[rank], best_class[rank] = score, classes[column]
                        found = min(found + 1, k)
        for rank in range(found):
            votes[query, best_class[rank]] += 1
