"""Random sequences of file changes, builds, ingests and removals, against two dictionaries."""

import itertools
import os
import shutil
import tempfile
from collections import Counter
from contextlib import nullcontext
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from galindex import GalindexError
from tests.engine.support import COLOUR, PLAIN, build, contents, picture, save

IDS = st.sampled_from("abcd")
NIGHTS = st.sampled_from(["first", "second"])


class IndexAndModel(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.root, self.clock = Path(tempfile.mkdtemp()), itertools.count(1)
        self.files = {}  # (night, id): picture
        for number, (night, id) in enumerate([("first", "a"), ("first", "b"), ("second", "c")]):
            self.write(night, id, number)
        self.index = build(self.root / "first", index=self.root / "index", config=COLOUR)
        self.start_model("first")

    def teardown(self):
        self.index.close()
        shutil.rmtree(self.root)

    def start_model(self, night):
        self.stored, self.labels, self.sources = {}, {}, set()  # stored is id: (night, picture)
        self.take_in(night)

    def take_in(self, night):
        """Apply the rules of identity, and return how many files they accept."""
        accepted = 0
        for (folder, id), number in self.files.items():
            place, earlier = self.stored.get(id, (night, number))
            if folder == night and (place == night or earlier == number):
                self.stored[id] = night, number
                self.sources.add(night)
                accepted += 1
        return accepted

    @rule(night=NIGHTS, id=IDS, number=st.integers(0, 4))
    def write(self, night, id, number):
        moment = next(self.clock)
        os.utime(save(self.root / night / f"{id}.png", number), (moment, moment))
        self.files[night, id] = number

    @rule(night=NIGHTS)
    def ingest(self, night):
        accepted = self.take_in(night)
        with nullcontext() if accepted else pytest.raises(GalindexError, match="usable"):
            assert self.index.ingest(self.root / night).usable == accepted

    @rule(id=IDS)
    def remove(self, id):
        with nullcontext() if self.stored.pop(id, None) else pytest.raises(GalindexError, match="no galaxy"):
            self.index.remove(id)
        self.labels.pop(id, None)

    @rule(id=IDS, label=st.sampled_from(["ring", "bar", None]))
    def label(self, id, label):
        with nullcontext() if id in self.stored else pytest.raises(GalindexError, match="no row"):
            self.index.ingest(labels=pa.table({"id": [id], "label": pa.array([label], pa.string())}))
            self.labels[id] = label

    @rule(night=NIGHTS)
    def build_again(self, night):
        works = night in self.sources and self.take_in(night)
        with nullcontext() if works else pytest.raises(GalindexError, match=r"other sources|usable"):
            build(self.root / night, index=self.index.folder, config=None)

    @rule(config=st.sampled_from([COLOUR, PLAIN]))
    def refit(self, config):
        if config == PLAIN and len(self.index.info()["families"]) == 1:
            self.stored = {id: (night, self.files[night, id]) for id, (night, _) in self.stored.items()}
        with nullcontext() if self.stored else pytest.raises(GalindexError, match="no galaxies"):
            build(index=self.index.folder, config=config)

    @rule(night=NIGHTS)
    def replace(self, night):
        build(self.root / night, index=self.index.folder, config=COLOUR, replace=True)
        self.start_model(night)

    @invariant()
    def the_index_is_the_model(self):
        found = {id: (record.path, record.label) for id, (record, *_) in contents(self.index.folder).items()}
        assert found == {
            id: (str(self.root / night / f"{id}.png"), self.labels.get(id))
            for id, (night, _) in self.stored.items()
        }
        facts = self.index.info(check=True)
        assert (facts["count"], facts["classes"]) == (len(found), Counter(filter(None, self.labels.values())))
        for number in {number for _, number in self.stored.values()}:
            query = picture(number)[..., ::-1]
            same = sorted(id for id, (_, stored) in self.stored.items() if stored == number)
            assert [one.id for one in self.index.search(query, max_distance=0).neighbours] == same


TestSequences = IndexAndModel.TestCase
TestSequences.settings = settings(max_examples=15, stateful_step_count=20)
