import sqlite3
from contextlib import closing
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from galindex.catalogues.where import matching
from galindex.errors import GalindexError

COLUMNS = {
    "id": np.array([b"1237648720693755918", b"1237648720693755919", b"007", b"7"]),
    "label": np.array([b"spiral", b"SBb", b"", b"1"]),
    "redshift": np.array([0.1, 0.2, np.nan, 0.4]),
    "g-r": np.array([-1.0, 0.0, 1.0, np.nan]),
    "class": np.array([1.0, 0.0, np.nan, 1.0]),
    "note": np.array(["é = `a` & b".encode(), b"", b"x", b"y"]),
}


def rows(expression):
    found = matching(expression, COLUMNS.__getitem__, COLUMNS, labels=["spiral", "SBb", "1"])
    assert (found.dtype, found.shape) == (bool, (4,))
    return np.flatnonzero(found).tolist()


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("0.1 < REDSHIFT <= 0.4", [1, 3]),
        ("redshift != 0.1", [1, 3]),
        ("not redshift > 0.15", [0]),
        ("redshift > 0.3 OR\n`g-r` > 0", [2, 3]),
        ("not (redshift > 0.15 and `g-r` < 1)", [0, 2]),
        ("redshift is None", [2]),
        ("note is not None", [0, 2, 3]),
        ("note != ''", [0, 2, 3]),
        ("abs(-`g-r`) * 2 - 1 == +1", [0, 2]),
        ("1 / `g-r` > 0", [2]),
        ("`g-r` in [-1, 1]", [0, 2]),
        ("redshift not in (0.1, 0.2)", [3]),
        ("redshift not in []", [0, 1, 3]),
        ("class == True", [0, 3]),
        ("not class", [1]),
        ("id == 1237648720693755919", [1]),
        ("id in [7, '1237648720693755918']", [0, 3]),
        ("id == '007'", [2]),
        ("note == 'e\u0301 = `a` & b'", [0]),
        ("note > 'x'", [0, 3]),
        ("' SPIRAL ' == Label", [0]),
        ("label not in ['sbb', 1.0]", [0]),
    ],
)
def test_conditions(expression, expected):
    assert rows(expression) == expected


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("redshfit < 1", "no column 'redshfit'.*closest are: redshift"),
        ("label == spiral", "text needs quotes"),
        ("label == 'quasar'", "labels are: 1, SBb, spiral"),
        ("redshift = 1", "`==` in place of `=`"),
        ("(redshift > 0) & (redshift < 1)", "`and` in place of `&`"),
        ("note < 3", "column 'note' is text, but 3 is a number"),
        ("redshift in ['a']", "'a' is text, but column 'redshift' is a number"),
        ("note + 1 > 2", "arithmetic only on numbers"),
        ("redshift == None", "`is None`"),
        ("'a' in note", "needs a list"),
        ("note", "not a condition"),
        ("1 < 2", "names no column"),
        ("", "not a complete condition"),
        ("id == 007", "leading zeros"),
        ("print(1)", "only columns"),
        ("redshift.real > 0", "no column 'redshift.real'"),
        ("(redshift).real > 0", "only columns"),
        pytest.param("redshift < " + "9" * 400, "too large", id="huge"),
        pytest.param("(" * 300 + "redshift" + ")" * 300, "nested", id="brackets"),
        pytest.param("-" * 9000 + "redshift", "nested", id="signs"),
        pytest.param("redshift" + "+1" * 60 + " > 0", "nested", id="sum"),
        pytest.param("redshift > 0 or " * 2000, "longer than", id="long"),
    ],
)
def test_errors_name_the_cause(expression, message):
    with pytest.raises(GalindexError, match=message):
        rows(expression)


TERMS = st.sampled_from(["a", "b", "a + b", "abs(a) - 1", "a / b", "1", "-1"])
CONDITIONS = st.recursive(
    st.builds("{} {} {}".format, st.sampled_from("ab"), st.sampled_from(["==", "!=", "<", ">="]), TERMS)
    | st.sampled_from(["a is None", "b is not None", "a in (0, 1)", "b not in (-1, 1)"]),
    lambda inner: (
        st.builds("not ({})".format, inner)
        | st.builds("({}) {} ({})".format, inner, st.sampled_from(["and", "or"]), inner)
    ),
)


@given(CONDITIONS)
def test_agrees_with_sqlite(condition):
    table = list(product([None, -1.0, 0.0, 1.0], repeat=2))
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute("create table t (a, b)")
        database.executemany("insert into t values (?, ?)", table)
        expected = [
            row == (1,) for row in database.execute(f"select {condition.replace('None', 'null')} from t")
        ]
    columns = dict(zip("ab", np.array(table, float).T, strict=True))
    assert matching(condition, columns.__getitem__, columns).tolist() == expected
