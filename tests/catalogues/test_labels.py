import pytest
from hypothesis import given
from hypothesis import strategies as st

from galindex.catalogues.labels import chosen_spellings, label_key

USUAL_SPELLINGS = [
    *("spiral", "edge-on spiral", "irrégulière", "E", "E0", "S0", "S0-a", "SB0", "Sa", "Sb", "Sab", "Sbc"),
    *("SBb", "SBbc", "SABc", "SAB(rs)bc", "IB", "Im", "Irr", "cD", "1", "-5", "0.25", "01"),
]


@pytest.mark.parametrize("label", USUAL_SPELLINGS)
def test_case_and_padding_do_not_matter(label):
    shouted = label if label in ("Sa", "Sb", "Sab") else label.upper()  # in capitals, those are other types
    assert {label_key(written) for written in (label, shouted, f" {label.lower()}\t")} == {label}


@pytest.mark.parametrize(
    "form", ["{}", "{} pec", "(R){}", "(R'){}?", "{}:", "{}(r)", "{}(s) sp", "d{}", "{}pec", "{}2m", "E/{}"]
)
def test_types_that_only_case_tells_apart_stay_apart(form):
    stages = ["", "a", "ab", "b", "bc", "c", "cd", "d", "m", "0"]
    labels = [form.format(f"S{family}{stage}") for family in ("", "A", "B", "AB") for stage in stages]
    assert sorted(chosen_spellings(labels).values()) == sorted(labels)


@pytest.mark.parametrize(
    ("first", "second"),
    [("Spiral", "spiral"), ("SBc PEC", "SBc pec"), ("(r)sbb", "(R)SBb"), ("Sersic", "SERSIC")],
)
def test_case_is_ignored_wherever_it_tells_nothing(first, second):
    assert label_key(first) == label_key(second)


@pytest.mark.parametrize("written", ["1", "1.0", "+1", "1.000e+00"])
def test_a_number_has_one_spelling(written):
    assert label_key(written) == "1"


def test_separate_accents_are_joined():
    assert label_key("Irre\u0301gulie\u0300re") == "irrégulière"


@given(st.text("SsAaBbCcEe01.+- éß", max_size=6))
def test_a_key_is_its_own_key(label):
    assert label_key(label_key(label)) == label_key(label)
