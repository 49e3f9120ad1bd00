"""The manual's commands run, and it names what the product has."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from galindex.catalogues.own_columns import CUTOUT_COLUMNS, TRAIT_COLUMNS
from galindex.cli import app
from galindex.features.families import FAMILY_MODULES, feature_names
from galindex.model.recipe import Normalisation, Recipe, Selection, load_recipe
from galindex.simulation import write_survey
from tests.engine import forks

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
SET_UP = ("tools/run pytest", "pip install", "galindex serve")  # tested elsewhere, or never ending


def run(arguments, folder):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        arguments, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, f"{arguments}: {done.stderr}"
    return done.stdout


def forked(program, folder):
    status, out, err = forks.run(program, folder)
    assert status == 0, f"{program}: {err}"
    return out


def run_line(line, folder):
    name, *arguments = shlex.split(line, comments=True)
    return forked(arguments, folder) if name == "galindex" else run(["sh", "-c", line], folder)


def run_page(page, folder):
    for language, block in re.findall(r"```(\w+)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL):
        if language == "python":
            forked(block, folder)
        elif language == "sh":
            for line in block.splitlines():
                if not line.startswith(SET_UP):
                    run_line(line.removeprefix("tools/run "), folder)
        elif language == "console":
            command, verdict, *table = block.splitlines()
            printed = run_line(command.removeprefix("$ "), folder).splitlines()
            assert printed[0].partition(" (")[0] == verdict.partition(" (")[0]
            assert len(printed) == 1 + len(table)


@pytest.fixture
def own_data(tmp_path):
    write_survey(tmp_path, 40, size=64)
    (tmp_path / "images").rename(tmp_path / "cutouts")
    write_survey(tmp_path / "tonight", 4, seed=1, size=64, prefix="late")
    shutil.copy(tmp_path / "tonight" / "images" / "late0000.jpg", tmp_path / "new.jpg")
    return tmp_path


def test_the_readme_runs(own_data):
    run_page("README.md", own_data)
    assert sorted(path.name for path in (own_data / "indices").iterdir()) == ["deep", "default", "demo"]
    assert (own_data / "indices" / "demo" / "simulated" / "neighbours.png").stat().st_size


def test_the_tutorial_runs(tmp_path):
    run_page("docs/tutorial.md", tmp_path)
    assert {"similar.png", "found.vot", "types.csv", "report.html"} < {
        path.name for path in tmp_path.iterdir()
    }


@pytest.mark.parametrize(
    ("page", "written"),
    [
        ("describing", "morphology.fits"),
        ("hunting", "rings.fits"),
        ("labelling", "types.csv"),
        ("predicting", "predicted.fits"),
    ],
)
def test_each_jobs_examples_run(own_data, page, written):
    run_page(f"docs/{page}.md", own_data)
    assert (own_data / written).stat().st_size


def test_the_library_page_runs(own_data):
    run_page("docs/library.md", own_data)
    assert "44," in run([sys.executable, "-m", "galindex", "info", "--index", "indices/mine"], own_data)


def test_every_command_has_an_example_and_a_line_in_the_manual():
    manual = (ROOT / "docs" / "commands.md").read_text()
    for command in app.registered_commands:
        name = command.callback.__name__
        assert f"galindex {name}" in command.callback.__doc__
        assert re.search(rf"^\| `{name}\b", manual, re.MULTILINE)


def test_every_config_key_and_family_is_explained():
    configs = (ROOT / "docs" / "configs.md").read_text()
    assert [
        key
        for part in (Recipe, Selection, Normalisation)
        for key in part.model_fields
        if f"`{key}`" not in configs
    ] == []
    families = "".join((ROOT / "docs" / name).read_text() for name in ("descriptors.md", "papers.md"))
    assert [name for name in FAMILY_MODULES if f"`{name}`" not in families] == []
    assert f"{len(feature_names(load_recipe('default').families))} named features" in families


def test_every_measurement_is_explained():
    page = (ROOT / "docs" / "measurements.md").read_text()
    assert [name for name in CUTOUT_COLUMNS if f"`{name.removeprefix('cutout_')}`" not in page] == []
    card = (ROOT / "docs" / "traits.md").read_text()
    assert [name for name in TRAIT_COLUMNS if f"`{name}`" not in card] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings
            ]


def test_the_readmes_figures_are_those_of_the_benchmarks():
    claims = PAGES[0].read_text().split("## How well it works")[1].split("\n## ")[0]
    figures, benchmarks = (
        re.findall(r"(?<![\w.])\d[\d.]*\d", claims),
        (ROOT / "docs" / "benchmarks.md").read_text(),
    )
    assert len(figures) > 5
    assert [
        one for one in figures if not re.search(rf"(?<![\d.]){re.escape(one)}(?!\.?\d)", benchmarks)
    ] == []
