"""What the parts of the benchmark share: a scratch folder, its data, and the commands that are timed."""

import os
import shutil
import subprocess
from functools import cache, cached_property
from pathlib import Path

from benchmarks import synthetic
from benchmarks.timing import Command, once

SMALL, MEDIUM, LARGE = 31_000, 310_000, 1_000_000
TUNEHOUSE = ("-m", "warehouse")
BEFORE = "f08db7c"
CHECKOUT = Path(__file__).parent.parent


class Bench:
    def __init__(self, folder: Path, rounds: int) -> None:
        self.folder, self.rounds = folder, rounds

    @cache  # noqa: B019
    def csv(self, rows: int) -> Path:
        return synthetic.write_csv(self.folder / f"{rows}.csv", rows)

    @cache  # noqa: B019
    def loaded(self, source: Path, code: Path | None = None) -> Path:
        name = f"{source.stem}-{code.name if code else 'loaded'}"
        once(self.ingest(source, name, code=code))
        return self.folder / name

    @cached_property
    def before(self) -> Path:
        """The code of the last release, from this checkout's history, with its caches filled."""
        (code := self.folder / BEFORE).mkdir()
        archive = subprocess.check_output(["git", "archive", BEFORE], cwd=CHECKOUT)
        subprocess.run(["tar", "-xC", code], input=archive, check=True)
        self.loaded(self.csv(SMALL), code)
        return code

    def ingest(
        self, source: Path, name: str = "out", base: Path | None = None, code: Path | None = None
    ) -> Command:
        """Into a new warehouse, or a copy of `base`."""
        target = self.folder / name

        def prepare() -> None:
            shutil.rmtree(target, ignore_errors=True)
            if base:
                shutil.copytree(base, target, symlinks=True)
            os.sync()

        return Command([*TUNEHOUSE, "ingest", source, "--warehouse", target], prepare, code)

    def peer(self, name: str, source: Path) -> Command:
        return Command(
            ["-m", "benchmarks.peers", name, source, self.folder / "out"], self.ingest(source).prepare
        )

    def split(self, name: str, rows: int, each: int) -> list[Path]:
        """The synthetic runs, in files of so many rows."""
        header, *lines = self.csv(rows).read_text().splitlines(keepends=True)
        (self.folder / name).mkdir()
        paths = [self.folder / name / f"{start:07d}.csv" for start in range(0, rows, each)]
        for number, path in enumerate(paths):
            path.write_text("".join([header, *lines[number * each : (number + 1) * each]]))
        return paths
