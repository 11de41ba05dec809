"""The part of the benchmark that fills a warehouse one run folder at a time."""

import os
import time
from pathlib import Path
from unittest.mock import patch

from benchmarks.bench import Bench
from benchmarks.folders import write_folders
from benchmarks.timing import in_turns, show, show_ratio
from warehouse import Warehouse
from warehouse.engine import shell_file

_COUNT = 1000


def folder_by_folder(bench: Bench, count: int = _COUNT) -> None:
    """The two that are timed run as whole processes, in turns, on copies of the warehouse as it then was."""
    folders = sorted(write_folders(bench.folder / "one-by-one", count, False).iterdir())
    # Files that were written a moment ago are stored without their signature.
    time.sleep(2)
    with patch.dict(os.environ, TUNEHOUSE_GRACE_SECONDS="0"):
        early, late = (Warehouse(bench.folder / name) for name in ("after-9", "after-all"))
        for warehouse, earlier in ((early, folders[:9]), (late, folders[:-1])):
            # Only the two newest of the shell's files are kept.
            with patch.object(shell_file, "write"):
                for folder in earlier[:-2]:
                    warehouse.ingest(folder)
            for folder in earlier[-2:]:
                warehouse.ingest(folder)
        last, tenth = in_turns(
            bench.rounds, bench.ingest(folders[-1], base=late.path), bench.ingest(folders[9], base=early.path)
        )
        show_ratio(f"The last of {count:,} ingests of one run folder / the tenth", last, tenth, 1.5)
        late.ingest(folders[-1])
    grown, whole = (_megabytes(path) for path in (late.path, bench.loaded(folders[0].parent)))
    show("That warehouse's size / that of one ingest", f"{grown:.1f} MB / {whole:.1f} MB", grown / whole, 3)


def _megabytes(folder: Path) -> float:
    return sum(path.lstat().st_size for path in folder.rglob("*") if not path.is_dir()) / 1e6
