"""Random file changes, builds, ingests, removals and corrections, against what a user would expect."""

import itertools
import os
import shutil
import tempfile
from collections import Counter
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from galindex import GalindexError
from tests.engine.support import COLOUR, build, picture, save, save_table

IDS = st.sampled_from("abcde")
NIGHTS = st.sampled_from(["first", "second"])
LABELS = st.sampled_from(["SBc", "Sbc", "ring", None])


@dataclass
class Expected:
    file: tuple[str, int] | None
    picture: int
    label: str | None
    corrected: bool = False


class IndexAndModel(RuleBasedStateMachine):
    """Each night has a folder of `cutout_N.png`, and a table that says which galaxy each file shows."""

    def __init__(self):
        super().__init__()
        self.root, self.clock = Path(tempfile.mkdtemp()), itertools.count(1)
        self.files = {}  # (night, slot): (id, picture)
        self.table_label = dict(zip("abcde", ["SBc", "Sbc", None, "ring", "SBc"], strict=True))
        for number, (night, slot, id) in enumerate(
            [("first", 0, "a"), ("first", 1, "b"), ("second", 0, "c")]
        ):
            self.write(night, slot, id, number)
        columns = {"id_column": "name", "label_column": "type"}  # given only here
        self.index = build(**self.inputs("first"), index=self.root / "index", config=COLOUR, **columns)
        self.start_model("first")

    def teardown(self):
        self.index.close()
        shutil.rmtree(self.root)

    def path(self, file):
        return self.root / file[0] / f"cutout_{file[1]}.png"

    def inputs(self, night):
        rows = [(id, self.path(file).name, self.table_label[id]) for file, (id, _) in self.shown(night)]
        table = save_table(self.root / f"{night}.csv", ("name", "file", "type"), *rows)
        return {"sources": self.root / night, "labels": table}

    def shown(self, night):
        return [(file, shown) for file, shown in sorted(self.files.items()) if file[0] == night]

    def start_model(self, night):
        self.stored, self.removed, self.sources = {}, {}, set()
        self.take_in(night)

    def take_in(self, night, restore=False):
        """Return whether any file was of use."""
        is_of_use = False
        for file, (id, number) in self.shown(night):
            known = self.stored.get(id)
            if known and known.file != file and known.picture != number:
                continue  # a conflict: neither its picture nor its row counts
            is_of_use = True
            if not known and not restore and self.removed.get(id) == number:
                continue
            for other in self.stored.values():
                other.file = None if other.file == file else other.file
            label = known.label if known and known.corrected else self.table_label[id]
            self.stored[id] = Expected(file, number, label, bool(known and known.corrected))
            self.removed.pop(id, None)
        self.sources |= {night} if is_of_use else set()
        return is_of_use

    @rule(night=NIGHTS, slot=st.integers(0, 2), id=IDS, number=st.integers(0, 4))
    def write(self, night, slot, id, number):
        """A table gives an id to one file, so the file that had it is deleted."""
        for file, (other, _) in self.shown(night):
            if other == id:
                self.path(file).unlink()
                del self.files[file]
        moment = next(self.clock)
        os.utime(save(self.path((night, slot)), number), (moment, moment))
        self.files[night, slot] = id, number

    @rule(night=NIGHTS, restore=st.booleans())
    def ingest(self, night, restore):
        with nullcontext() if self.take_in(night, restore) else pytest.raises(GalindexError, match="usable"):
            self.index.ingest(**self.inputs(night), restore=restore)

    @rule(id=IDS)
    def remove(self, id):
        with nullcontext() if id in self.stored else pytest.raises(GalindexError, match="no galaxy"):
            self.index.remove(id)
            self.removed[id] = self.stored.pop(id).picture

    @rule(id=IDS, label=LABELS)
    def correct(self, id, label):
        with nullcontext() if id in self.stored else pytest.raises(GalindexError, match="no row"):
            self.index.ingest(labels=save_table(self.root / "fix.csv", ("id", "label"), (id, label)))
            self.stored[id].corrected |= label != self.stored[id].label
            self.stored[id].label = label

    @rule(night=NIGHTS)
    def build_again(self, night):
        works = night in self.sources and self.take_in(night) and self.stored
        with (
            nullcontext()
            if works
            else pytest.raises(GalindexError, match=r"other sources|usable|no galaxies")
        ):
            build(**self.inputs(night), index=self.index.folder, config=None)

    @rule()
    def refit(self):
        with nullcontext() if self.stored else pytest.raises(GalindexError, match="no galaxies"):
            build(index=self.index.folder, config=None)

    @rule(night=NIGHTS)
    def replace(self, night):
        build(**self.inputs(night), index=self.index.folder, config=None, replace=True)
        self.start_model(night)

    @invariant()
    def the_index_is_the_model(self):
        found = {galaxy.id: (galaxy.source, galaxy.label) for galaxy in self.index.browse().galaxies}
        assert found == {
            id: (one.file and str(self.path(one.file)), one.label) for id, one in self.stored.items()
        }
        facts, labels = self.index.info(check=True), [one.label for one in self.stored.values()]
        assert (facts["count"], facts["classes"]) == (len(found), Counter(filter(None, labels)))
        assert facts["recipe"]["name"] == "colour"
        for number in {one.picture for one in self.stored.values()}:
            query = picture(number)[..., ::-1]
            same = sorted(id for id, one in self.stored.items() if one.picture == number)
            assert [one.id for one in self.index.search(query, max_distance=0).neighbours] == same


TestSequences = IndexAndModel.TestCase
TestSequences.settings = settings(
    max_examples=int(os.environ.get("GALINDEX_SEQUENCES", 25)), stateful_step_count=25
)
