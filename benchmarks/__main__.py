"""`make bench`: every speed and memory target, on seeded synthetic data."""

import os
import platform
import tempfile
from pathlib import Path

import click

from benchmarks import answers, buckets, cluster, ingests, many_ingests
from benchmarks.bench import SMALL, Bench

_USUAL = {part.__name__: part for part in (*ingests.PARTS, *answers.PARTS, buckets.bucket)}
_LONG = (ingests.huge_ingest, cluster.huge_questions, cluster.spark_cluster, many_ingests.folder_by_folder)
_PARTS = _USUAL | {part.__name__: part for part in _LONG}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(list(_PARTS)))
@click.option(
    "--rounds", default=5, show_default=True, help="Turns of each command; the median ratio counts."
)
def main(parts: tuple[str, ...], rounds: int) -> None:
    """Print each ratio beside its target. The last four parts are long, and must be named."""
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}\n")
    print("| Work | Measured | Result | At most | |\n|---|---|---:|---:|---|")
    with tempfile.TemporaryDirectory(prefix="tunehouse-bench-") as folder:
        os.environ["XDG_CACHE_HOME"] = f"{folder}/cache"
        # An installed package has its bytecode.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        bench = Bench(Path(folder), rounds)
        # Fills the caches that every ingest but an installation's first finds full.
        bench.loaded(bench.csv(SMALL))
        for name in parts or _USUAL:
            _PARTS[name](bench)


if __name__ == "__main__":
    main()
