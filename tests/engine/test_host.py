"""The library leaves the process that imports it as it was."""

import sys
import threading
import warnings

import pytest

from galindex import GalindexError
from galindex.cli.printing import as_commands
from galindex.parallel.host import quietly
from tests.engine.support import PATIENCE, ROOT, flux, python, save_fits

UNCHANGED = """
import os, sys, warnings, logging
from concurrent.futures import ThreadPoolExecutor
import astropy.wcs, cv2, faiss, numba, scipy.optimize, threadpoolctl, galindex
from numba.core import event

def state():
    pools = {pool["filepath"]: pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
    listeners = {kind: len(found) for kind, found in event._registered.items() if found}
    return pools, listeners, cv2.getNumThreads(), cv2.utils.logging.getLogLevel(), dict(os.environ)

os.dup2 = threadpoolctl.ThreadpoolController.limit = threadpoolctl.threadpool_limits = None
before = state()
index = galindex.build(sys.argv[1], labels=sys.argv[2], index=sys.argv[3], workers=1)
filters = list(warnings.filters)
with ThreadPoolExecutor(4) as pool:
    list(pool.map(lambda n: index.search(f"{sys.argv[1]}/g001.png", like=["g002"]), range(16)))
assert (state(), warnings.filters) == (before, filters)
exec("def double(x): return 2 * x", made := {})
print(numba.njit(made["double"])(2))
"""
FORKING = """
import multiprocessing, sys, faiss, numpy as np, galindex
vectors = np.random.default_rng(0).standard_normal((12_000, 32))
index = galindex.build(vectors=vectors, index=sys.argv[1])

def work():
    return index.outliers().odd[0].id, index.nearest(vectors[:50])[0].tolist(), index.search(id=5).neighbours

def again():
    sys.exit(work() != expected or galindex.open(sys.argv[1]).remove("7") != 1)

faiss.omp_set_num_threads(2)
expected = work()
child = multiprocessing.get_context("fork").Process(target=again, daemon=True)
child.start()
child.join(60)
print(child.exitcode, len(index))
"""
AS_ON_MACOS = """
import sys, galindex
from galindex.parallel import apart

apart.RUNTIMES_CLASH = sys.argv[4] == "apart"
index = galindex.build(sys.argv[1], labels=sys.argv[2], index=sys.argv[3], config="seo", workers=1)
print([index.search(id=f"g{number:03d}").type for number in range(24)])
print("faiss" in sys.modules, "sklearn" in sys.modules)
if apart.RUNTIMES_CLASH:
    print(apart.apart_from_faiss(eval, "'faiss' in __import__('sys').modules"))
"""


def test_where_runtimes_clash_scikit_learn_and_faiss_never_share_a_process(images, labels, tmp_path):
    runs = [python("-c", AS_ON_MACOS, images, labels, tmp_path / way, way) for way in ("apart", "together")]
    apart, together = (run.communicate(timeout=PATIENCE)[0].splitlines() for run in runs)
    assert apart == [together[0], "True False", "False"]
    assert together[1] == "True True"


def test_building_and_searching_change_no_setting(images, labels, folder):
    out, err = python("-c", UNCHANGED, images, labels, folder, env=None).communicate(timeout=PATIENCE)
    assert out == "4\n", err


def test_a_forked_child_can_use_the_index_that_its_parent_has_used(folder):
    out, err = python("-c", FORKING, folder, env=None).communicate(timeout=PATIENCE)
    assert out == "0 11999\n", err


def test_only_the_reading_threads_warnings_are_dropped():
    with warnings.catch_warnings(record=True, action="always") as caught, quietly():
        warnings.warn("a decoder's", stacklevel=1)
        (other := threading.Thread(target=warnings.warn, args=["the user's"])).start()
        other.join()
    assert [str(warning.message) for warning in caught] == ["the user's"]


@pytest.mark.parametrize(
    ("module", "table"), [("galindex.images.formats.fits", None), ("pyarrow.parquet", "t.parquet")]
)
def test_a_missing_library_is_not_blamed_on_a_file(index, tmp_path, monkeypatch, module, table):
    path = save_fits(tmp_path / "a.fits", flux(1))
    (tmp_path / "t.parquet").touch()
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(GalindexError, match=rf"^a library that galindex needs cannot be loaded.*{module}"):
        index.ingest(path, labels=table and tmp_path / table)
    assert index.info()["skipped"] == []


@pytest.mark.parametrize(
    ("advice", "typed"),
    [
        ("choose `id_column=`, or `cut='detect'`", "choose --id-column, or --cut detect"),
        ("try `workers=1` or `replace=True`", "try --workers 1 or --replace"),
        ("run `ingest(labels=, label_column=)`", "run `galindex ingest --labels --label-column`"),
        ("run `build(sources)` or `build()`", "run `galindex build SOURCE` or `galindex build`"),
        ("write `==` in place of `=` in a=b.png", "write `==` in place of `=` in a=b.png"),
    ],
)
def test_the_command_line_words_advice_its_own_way(advice, typed):
    assert as_commands(advice) == typed


def test_only_the_command_line_speaks_of_flags():
    files = [path for path in (ROOT / "galindex").rglob("*.py") if "cli" not in path.parts]
    flags = ("--labels", "--index", "--hdu", "--bands", "--cut", "--id", "--workers", "--where", "--vectors")
    assert [(path.name, flag) for path in files for flag in flags if flag in path.read_text()] == []
