"""`predict` on vectors, where the law behind each column is known."""

import json

import numpy as np
import pytest
from astropy.table import Table
from scipy.special import expit

from galindex import GalindexError
from galindex.evaluation.column_scores import calibration_error
from tests.hunting.samples import names, vector_index

KNOWN, COUNT = 600, 3000


def told(values, known=KNOWN):
    return [*values[:known], *[""] * (len(values) - known)]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(COUNT, 4))
    truth = {"x": x, "noise": np.where(x[:, 1] > 0, 1.0, 0.2), "chance": expit(2 * x[:, 0] - 1)}
    truth["size"] = 2 * x[:, 0] + truth["noise"] * rng.normal(size=COUNT)
    truth["kind"] = np.array(["a", "b", "c"])[(2 * x[:, :3] + rng.gumbel(size=(COUNT, 3))).argmax(axis=1)]
    has_bar = rng.random(COUNT) < truth["chance"]
    index = vector_index(
        tmp_path_factory.mktemp("world"),
        x,
        size=told(truth["size"]),
        bar=told(np.where(has_bar, "Yes", "no")),
        kind=told(truth["kind"]),
        lottery=told(rng.normal(size=COUNT)),
        gappy=told(np.where(np.arange(COUNT) % 5, x[:, 0], -9999)),
        rare=told(x[:, 0], 5),
        constant=told(np.full(COUNT, 7)),
    )
    return index, truth


def test_intervals_cover_nine_in_ten_and_widen_with_the_noise(world):
    index, truth = world
    found = index.predict(column="size").columns
    assert [*found] == ["id", "ra", "dec", "size_predicted", "size_low", "size_high", "withheld"]
    assert np.std(found["size_predicted"] - 2 * truth["x"][:, 0]) < 0.3
    holds = (found["size_low"] <= truth["size"]) & (truth["size"] <= found["size_high"])
    assert 0.87 < holds[KNOWN:].mean() < 0.93
    assert 0.87 < holds[:KNOWN].mean() < 0.93
    width = found["size_high"] - found["size_low"]
    assert width[truth["noise"] == 1].mean() > 2 * width[truth["noise"] < 1].mean()


def test_yes_and_no_get_the_true_chance(world):
    index, truth = world
    assert np.abs(index.predict(column="bar").columns["bar_probability"] - truth["chance"]).mean() < 0.06


def test_a_condition_is_learned_only_where_its_column_is_known(world):
    index, truth = world
    chances = index.predict(column="size > 1").columns["size > 1_probability"]
    assert calibration_error(truth["size"][KNOWN:] > 1, chances[KNOWN:]) < 0.03


def test_classes_get_probabilities_that_sum_to_one_and_hold(world):
    index, truth = world
    found = index.predict(column="kind").columns
    chances = np.column_stack([found[f"kind_probability_{name}"] for name in "abc"])
    assert np.allclose(chances.sum(axis=1), 1)
    assert calibration_error(found["kind_predicted"] == truth["kind"], chances.max(axis=1)) < 0.04


def test_no_galaxy_is_told_its_own_value_even_through_a_copy(tmp_path):
    rng = np.random.default_rng(1)
    vectors, values = np.tile(rng.normal(size=(150, 30)), (2, 1)), np.tile(rng.normal(size=150), 2)
    index = vector_index(tmp_path, vectors, lottery=values)
    by_id = index.predict(column="lottery").columns["lottery_predicted"]
    assert np.corrcoef(by_id, values)[0, 1] < 0.15
    assert np.array_equal(index.predict(vectors, column="lottery").columns["lottery_predicted"], by_id)


def test_several_columns_and_ids_give_the_same_as_one_for_all(world):
    index, _ = world
    [row] = index.predict(column=["size", "bar", "gappy"], ids=["g02000"])
    assert row.id == "g02000"
    assert row.size_high == pytest.approx(index.predict(column="size")[2000].size_high, abs=1e-3)
    assert [*index.predict(column="bar", where="id == 'none'").columns][3:] == ["bar_probability", "withheld"]
    assert [
        bool(row.withheld) for row in index.predict(np.array([[1, 0, 0, 0], [90, 0, 0, 0]]), column="size")
    ] == [False, True]


def test_a_stand_in_for_none_is_no_value(world, caplog):
    index, truth = world
    assert np.abs(index.predict(column="gappy").columns["gappy_predicted"] - truth["x"][:, 0]).mean() < 0.1
    assert "120 values of 'gappy', such as -9999" in caplog.text


def test_learn_from_hides_the_other_values(world):
    assert world[0].evaluate(column="size", learn_from="kind == 'a'").count == sum(
        world[1]["kind"][:KNOWN] == "a"
    )


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ("sizes", "size"),
        ("rare", "known for 5"),
        ("constant", "same for all"),
        ("id", "limit is 200"),
        ([], "name what"),
    ],
)
def test_what_cannot_be_learned_is_refused(world, column, message):
    with pytest.raises(GalindexError, match=message):
        world[0].predict(column=column)


def test_a_batch_of_another_sample_is_pointed_out_once(world, caplog):
    index, truth = world
    index.predict(truth["x"][KNOWN:], column=["size", "bar"])
    assert "As a whole" not in caplog.text
    [note] = index.predict(truth["x"][KNOWN:] + np.array([0, 0, 2, 0]), column=["size", "bar"]).notes
    assert "they have higher v2." in note
    assert caplog.text.count("they have higher v2.") == 1


def test_scores_are_those_of_the_predictions(world):
    index, truth = world
    found, scores = index.predict(column=["size", "size > 1"]).columns, index.evaluate(column="size")
    errors = (found["size_predicted"] - truth["size"])[:KNOWN]
    assert (scores.rms, scores.bias) == pytest.approx((np.sqrt(np.mean(errors**2)), errors.mean()), abs=1e-4)
    chosen, holds = found["size > 1_probability"][:KNOWN] >= 0.7, truth["size"][:KNOWN] > 1
    [cut] = [one for one in index.evaluate(column="size > 1").cuts if one["cut"] == 0.7]
    assert (cut["purity"], cut["completeness"]) == (holds[chosen].mean(), chosen[holds].mean())
    assert index.evaluate(column="lottery > 0").auc == pytest.approx(0.5, abs=0.08)


def test_the_commands(world, cli, tmp_path):
    at = ("--index", world[0].folder)
    printed = cli(
        "predict",
        "--column",
        "size",
        "--column",
        "bar",
        "--format",
        "json",
        "--output",
        tmp_path / "p.fits",
        *at,
    )
    rows, table = json.loads(printed.out), Table.read(tmp_path / "p.fits")
    assert [row["id"] for row in rows] == [*table["id"]] == names(COUNT)
    assert [row["bar_probability"] for row in rows] == pytest.approx([*table["bar_probability"]])
    for column, word in (("size", "coverage"), ("bar", "purity"), ("kind", "purity")):
        assert word in cli("evaluate", "--column", column, "--report", tmp_path / f"{column}.html", *at).out
        assert "<img" in (tmp_path / f"{column}.html").read_text()
    assert "does not go with --column" in cli("evaluate", "--column", "size", "--k", 5, *at).err
    refused = cli("evaluate", "--column", "size", "--queries", tmp_path, *at).err
    assert "--queries does not go with --column, which cross-validates on the index's own values" in refused


def test_an_option_given_twice_is_refused(cli):
    done = cli("build", "images", "--label-column", "T", "--label-column", "label")
    assert done.status
    assert "--label-column" in done.err
    assert "given 2 times" in done.err
