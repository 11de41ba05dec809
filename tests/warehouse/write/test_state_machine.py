"""Ordinary use in any order, against a simple model: each line that a user wrote is one run."""

import os
import random
from dataclasses import dataclass, field
from itertools import count

import pytest

from ingest import version

HEADER = "model,batch_size,tokens_per_second\n"


@dataclass
class File:
    """The rates in the file now, and the dtype of each rate that it ever brought."""

    rates: list = field(default_factory=list)
    brought: dict = field(default_factory=dict)


class User:
    def __init__(self, warehouse, folder, monkeypatch, seed):
        self.warehouse, self.monkeypatch, self.random = warehouse, monkeypatch, random.Random(seed)
        self.folder, self.numbers = folder / "results", count(98001)
        self.files, self.dtype, self.excluded, self.ids = {"a": File(), "b": File()}, None, set(), {}
        self.folder.mkdir()
        for name in self.files:
            self.write(name, [next(self.numbers)])
        self.ingest(self.folder)

    def write(self, name, rates, cut=0):
        self.files[name].rates = rates
        text = HEADER + "".join(f"{name},{rate % 3 + 1},{rate}\n" for rate in rates)
        (self.folder / f"{name}.csv").write_text(text[: len(text) - cut])

    def ingest(self, *paths, **options):
        assert not self.warehouse.ingest(*paths, **options).failed
        for file in self.files.values():
            file.brought = ({} if options.get("replace") else file.brought) | dict.fromkeys(
                file.rates, self.dtype
            )

    def append(self, name):
        self.write(name, [*self.files[name].rates, next(self.numbers)])
        self.ingest()

    def append_in_two_halves(self, name):
        rates = [*self.files[name].rates, next(self.numbers)]
        self.write(name, rates, cut=self.random.randint(1, 8))
        self.warehouse.ingest()
        self.write(name, rates)
        self.ingest()

    def overwrite(self, name):
        rates = self.files[name].rates
        self.write(name, [next(self.numbers), *self.random.sample(rates, self.random.randint(0, len(rates)))])
        self.ingest()

    def set_an_option(self, name):
        rates, more = self.files[name].rates, next(self.numbers)
        self.write(name, self.random.choice([rates, rates if self.dtype else [more, *rates]]))
        self.dtype = self.random.choice(["bf16", "fp8", "fp16"])
        self.ingest(set={"dtype": self.dtype})

    def exclude(self, name):
        self.excluded.add(rate := self.random.choice(sorted(self.files[name].brought)))
        self.warehouse.exclude(self.ids[rate], reason="a bad node")

    def replace(self, name):
        self.ingest(replace=True)

    def remove_and_load_again(self, name):
        self.warehouse.remove(self.folder / f"{name}.csv")
        for rate in self.files[name].brought:
            if rate in self.excluded:
                self.warehouse.include(self.ids[rate])
            self.excluded.discard(rate)
            del self.ids[rate]
        self.files[name].brought = {}
        self.ingest(self.folder)

    def move(self, name):
        self.folder = self.folder.rename(self.folder.with_name(f"moved{next(self.numbers)}"))
        self.write(name, [next(self.numbers), *self.files[name].rates])
        self.ingest(self.folder)

    def upgrade(self, name):
        release = str(next(self.numbers))
        self.monkeypatch.setattr(version, "checksum_of", lambda *_: release)
        self.ingest()

    def agrees(self):
        rows = self.warehouse.sql(
            "SELECT tokens_per_second, dtype, reason IS NOT NULL, run_id FROM runs LEFT JOIN exclusions USING (run_id)"
        ).rows()
        brought = [(rate, dtype) for file in self.files.values() for rate, dtype in file.brought.items()]
        assert sorted(row[:3] for row in rows) == sorted(
            (*each, each[0] in self.excluded) for each in brought
        )
        assert all(self.ids.setdefault(rate, run_id) == run_id for rate, *_, run_id in rows)


ACTIONS = [
    *(User.append, User.append_in_two_halves, User.overwrite, User.set_an_option, User.exclude),
    *(User.replace, User.remove_and_load_again, User.move, User.upgrade),
]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(int(os.environ.get("TUNEHOUSE_USERS", "1"))))
def test_no_run_is_doubled_or_lost(warehouse, tmp_path, monkeypatch, seed):
    user = User(warehouse, tmp_path, monkeypatch, seed)
    user.agrees()
    for action in user.random.sample(ACTIONS * 2, 18):
        print(action.__name__)
        action(user, user.random.choice("ab"))
        user.agrees()
    findings = warehouse.check()
    assert len(findings.problems) == len(findings.lapsed_exclusions)
