"""Search against float64 brute force, on enough rows and threads to reach FAISS's inexact paths."""

import faiss
import numpy as np
import pyarrow as pa
import pytest

from tests.engine.support import build, faiss_threads

ROWS, WIDTH, K = 12_000, 32, 20
FILTERS = {None: 100, "slot < 50": 50, "slot < 1": 1}


def falling(rng):
    return rng.standard_normal((ROWS, WIDTH)) * 0.8 ** np.arange(WIDTH)


def copies(rng):
    return rng.standard_normal((ROWS // 100, WIDTH)).repeat(100, axis=0)


SHAPES = {
    "falling": falling,
    "far-from-zero": lambda rng: 1000 + rng.standard_normal((ROWS, WIDTH)),
    "two-distant-clumps": lambda rng: falling(rng) + rng.choice([-1e4, 1e4], (ROWS, 1)),
    "lattice": lambda rng: 100 + rng.integers(0, 2, (ROWS, WIDTH)),
    "copies": copies,
    "even": lambda rng: rng.standard_normal((ROWS, WIDTH)),
    "squares-underflow": lambda rng: 1e-22 * falling(rng),
}


@pytest.fixture
def two_threads():
    with faiss_threads(2):
        yield


class Survey:
    """An index with ingested and removed rows, whose ids are in another order than its rows."""

    def __init__(self, shape, folder):
        rng = np.random.default_rng(0)
        vectors = rng.permutation(SHAPES[shape](rng)).astype(np.float32)
        ids, slots = rng.permutation(ROWS).astype(str), rng.integers(0, 100, ROWS)
        table = pa.table({"id": ids, "slot": slots})
        self.index = build(vectors=vectors[:11_000], labels=table[:11_000], index=folder)
        self.index.ingest(vectors=vectors[11_000:], labels=table[11_000:])
        with faiss_threads(2):
            self.whole = self.index.nearest(vectors[:30], k=K), vectors, ids
        self.index.remove(ids[::40])
        kept = np.arange(ROWS) % 40 > 0
        self.vectors, self.ids, self.slots = vectors[kept], ids[kept], slots[kept]
        self.answers = {}
        self.queries = np.vstack([vectors[:15], vectors[-15:] + np.float32(0.5)])

    def expected(self, query, where=None):
        if (key := (query.tobytes(), where)) not in self.answers:  # every route asks the same
            allowed = self.slots < FILTERS[where]
            self.answers[key] = brute_force(self.vectors[allowed], self.ids[allowed], query)
        return self.answers[key]


def brute_force(vectors, ids, query):
    """The first 60, and all that tie with the last of them."""
    distances = np.sqrt(((vectors.astype(np.float64) - query) ** 2).sum(axis=1))
    near = np.flatnonzero(distances <= np.sort(distances)[60])
    order = near[np.lexsort((ids[near], distances[near]))]
    return list(zip(ids[order].tolist(), distances[order].tolist(), strict=True))


def listed(result):
    return [(one.id, one.distance) for one in result.neighbours]


def lines(ids, distances):
    return [list(zip(*line, strict=True)) for line in zip(ids.tolist(), distances.tolist(), strict=True)]


@pytest.fixture(autouse=True, params=["flat", "pruned", "compiled"])
def route(request, monkeypatch):
    """One query goes through the whole `IndexFlatL2` of so small an index, or else the sketches."""
    monkeypatch.setattr(
        "galindex.neighbours.exact.LOADING_CALLS", 0 if request.param == "compiled" else np.inf
    )
    if request.param != "flat":
        monkeypatch.setattr("galindex.neighbours.exact.FLAT_VALUES", 0)
    return request.param


@pytest.fixture(scope="module", params=SHAPES)
def survey(request, tmp_path_factory):
    return Survey(request.param, tmp_path_factory.mktemp("exact"))


@pytest.mark.parametrize("where", FILTERS)
def test_single_queries_and_batches(survey, where, two_threads):
    expected = [survey.expected(query, where)[:K] for query in survey.queries]
    assert [listed(survey.index.search(query, k=K, where=where)) for query in survey.queries] == expected
    assert lines(*survey.index.nearest(survey.queries, k=K, where=where)) == expected


def test_a_batch_before_any_removal(survey):
    found, vectors, ids = survey.whole
    assert lines(*found) == [brute_force(vectors, ids, query)[:K] for query in vectors[:30]]


def test_queries_by_id_leave_themselves_out(survey, two_threads):
    ids = survey.ids[:30].tolist()
    for name, vector, result in zip(
        ids, survey.vectors, survey.index.search_many(ids=ids, k=K), strict=False
    ):
        assert listed(result) == [pair for pair in survey.expected(vector)[: K + 1] if pair[0] != name][:K]


def test_a_threshold_includes_its_boundary(survey, two_threads):
    for query in survey.queries[::6]:
        ranked = survey.expected(query)
        limit = ranked[50][1]
        assert listed(survey.index.search(query, max_distance=limit)) == [p for p in ranked if p[1] <= limit]


@pytest.mark.parametrize("survey", ["far-from-zero"], indirect=True)
def test_a_batch_large_enough_for_the_matrix_product(survey):
    found = lines(*survey.index.nearest(survey.vectors[:4100], k=3))
    assert found[::100] == [survey.expected(query)[:3] for query in survey.vectors[:4100:100]]


@pytest.mark.parametrize("survey", ["falling"], indirect=True)
def test_the_neighbours_are_those_of_a_stock_flat_index(survey, route, monkeypatch):
    stock, searched, search = faiss.IndexFlatL2(WIDTH), [], faiss.IndexFlatL2.search
    stock.add(survey.vectors)
    expected = survey.ids[stock.search(survey.queries, K)[1]].tolist()
    monkeypatch.setattr(
        faiss.IndexFlatL2, "search", lambda flat, *asked: searched.append(flat) or search(flat, *asked)
    )
    assert [
        [one.id for one in survey.index.search(query, k=K).neighbours] for query in survey.queries
    ] == expected
    # Those that read the mapped file in place.
    mapped = [flat.ntotal for flat in searched if not flat.codes.is_owned]
    assert mapped == [ROWS] * 30 if route == "flat" else len(mapped) < 5
    assert survey.index.nearest(survey.queries, k=K)[0].tolist() == expected


@pytest.mark.parametrize("survey", ["falling"], indirect=True)
def test_a_large_batch_needs_no_flat_index_once_compiled(survey, route, monkeypatch):
    searched, search = [], faiss.IndexFlatL2.search
    monkeypatch.setattr(faiss.IndexFlatL2, "search", lambda *asked: searched.append(1) or search(*asked))
    found = lines(*survey.index.nearest(survey.vectors[:700], k=K))
    assert found[::20] == [survey.expected(query)[:K] for query in survey.vectors[:700:20]]
    assert bool(searched) == (route != "compiled")
