"""The parts of the benchmark that time an ingest."""

import os
import shutil
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import polars as pl

from benchmarks import synthetic
from benchmarks.bench import CHECKOUT, LARGE, MEDIUM, SMALL, TUNEHOUSE, Bench
from benchmarks.folders import write_folders
from benchmarks.logs import write_log
from benchmarks.timing import Command, in_turns, once, show, show_ratio
from ingest.files.discover import EXAMPLES, discover

# Files that were written a moment ago are always checksummed again.
_SETTLING_SECONDS = 2


def large_ingest(bench: Bench) -> None:
    source = bench.csv(LARGE)
    # The close peers run just before and after it.
    dlt, ours, copy, pandas = in_turns(
        bench.rounds,
        bench.peer("dlt", source),
        bench.ingest(source),
        bench.peer("copy", source),
        bench.peer("pandas", source),
    )
    for label, theirs, target in (("bare `COPY`", copy, 1.3), ("pandas", pandas, 1), ("dlt", dlt, 1)):
        show_ratio(f"Ingest 1,000,000 rows, 1% bad / {label}", ours, theirs, target)
    show("Its peak memory", f"dlt: {dlt.peak_gib:.2f} GiB", ours.peak_gib, 1, "GiB")
    clean = synthetic.write_csv(bench.folder / "clean.csv", LARGE, bad_share=0)
    _against_copy(bench, "Ingest 1,000,000 clean rows", clean, 1.3)
    medium, small = in_turns(bench.rounds, *(bench.ingest(bench.csv(rows)) for rows in (MEDIUM, SMALL)))
    show_ratio("Ingest 310,000 / 31,000 rows", medium, small, 12)


def _against_copy(bench: Bench, work: str, source: Path, target: float) -> None:
    ours, copy = in_turns(bench.rounds, bench.ingest(source), bench.peer("copy", source))
    show_ratio(f"{work} / bare `COPY`", ours, copy, target)
    source.unlink()


def many_models(bench: Bench) -> None:
    (sample,) = (each.local_path for each in discover(EXAMPLES) if each.path.endswith("finetuning.csv"))
    copies = pl.select(copy=pl.int_range(10_000).cast(pl.String))
    suffix, parts = "-v" + pl.col("copy"), pl.col("identifier").str.splitn("-number_gpus.", 2)
    copies.join(
        pl.read_csv(sample, infer_schema=False), how="cross", maintain_order="left_right"
    ).with_columns(
        pl.col("model_name") + suffix,
        identifier=parts.struct[0] + suffix + "-number_gpus." + parts.struct[1],
    ).drop("copy").write_csv(source := bench.folder / "models.csv")
    _against_copy(bench, "The 100 sample runs under 10,000 sets of model names", source, 1.5)


def huge_ingest(bench: Bench) -> None:
    huge, large = (once(bench.ingest(bench.csv(rows))) for rows in (10 * LARGE, LARGE))
    bench.csv(10 * LARGE).unlink()
    show("Peak memory at 10,000,000 rows", "", huge.peak_gib, 2, "GiB")
    show_ratio("Ingest 10,000,000 / 1,000,000 rows", huge, large, 12)


def many_files(bench: Bench) -> None:
    first = bench.ingest(bench.split("many", 100_000, 20)[0].parent)
    time.sleep(_SETTLING_SECONDS)
    many, again, one = in_turns(
        bench.rounds, first, Command(first.arguments), bench.ingest(bench.csv(100_000))
    )
    show_ratio("5,000 files of 20 rows / one file", many, one, 4)
    show_ratio("The same again, unchanged / first time", again, many, 0.2)


def small_addition(bench: Bench) -> None:
    more = synthetic.write_csv(bench.folder / "more.csv", 100, first=LARGE)
    full, empty = in_turns(
        bench.rounds, bench.ingest(more, base=bench.loaded(bench.csv(LARGE))), bench.ingest(more)
    )
    show_ratio("100 rows added to 1,000,000 / to none", full, empty, 2)


def small_writes(bench: Bench) -> None:
    source, one = bench.csv(SMALL), synthetic.write_csv(bench.folder / "one.csv", 1, first=LARGE)
    codes = (None, bench.before)
    ours, then = in_turns(bench.rounds, *(bench.ingest(source, code=code) for code in codes))
    show_ratio("Ingest 31,000 rows / before", ours, then, 0.5)
    ours, then = in_turns(
        bench.rounds, *(bench.ingest(one, base=bench.loaded(source, code), code=code) for code in codes)
    )
    show_ratio("Add one row to them / before", ours, then, 0.35)
    ours, then = in_turns(bench.rounds, *(Command([*TUNEHOUSE, "--help"], code=code) for code in codes))
    show_ratio("`tunehouse --help` / before", ours, then, 0.6)


def first_ingest(bench: Bench) -> None:
    """From a wheel that is installed anew, with an empty cache. So few rows leave a one-time cost nowhere to hide."""
    installed, cache = bench.folder / "installed", Path(os.environ["XDG_CACHE_HOME"], "tunehouse")
    later = bench.ingest(bench.csv(100), code=installed)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", str(installed)]

    def prepare() -> None:
        shutil.rmtree(installed, ignore_errors=True)
        subprocess.run([*pip, str(CHECKOUT)], check=True, capture_output=True)
        cache.rename(cache.with_name("kept"))
        later.prepare()

    def restore() -> None:
        shutil.rmtree(cache, ignore_errors=True)
        cache.with_name("kept").rename(cache)
        later.prepare()

    first, usual = in_turns(bench.rounds, replace(later, prepare=prepare), replace(later, prepare=restore))
    show_ratio("The first ingest after an install / a later one", first, usual, 2)


def logs(bench: Bench) -> None:
    for label, size in (("1 GB", 10**9), ("300 MB", 3 * 10**8)):
        write_log(path := bench.folder / "large.log", size)
        ours, then = in_turns(min(bench.rounds, 3), bench.ingest(path), bench.ingest(path, code=bench.before))
        show_ratio(f"A {label} log / before", ours, then, 0.5)
        show("Its peak memory", "", ours.peak_gib, 1, "GiB")


def run_folders(bench: Bench) -> None:
    light, heavy = (write_folders(bench.folder / name, 2000, name == "heavy") for name in ("light", "heavy"))
    time.sleep(_SETTLING_SECONDS)
    first = bench.ingest(heavy)
    then, ours, whole, again = in_turns(
        min(bench.rounds, 3),
        bench.ingest(light, code=bench.before),
        bench.ingest(light),
        first,
        Command(first.arguments),
    )
    show_ratio("2,000 run folders / before", ours, then, 0.7)
    show_ratio("The same with weights and tokenizers / without", whole, ours, 1.5)
    show("Its peak memory", "", whole.peak_gib, 1, "GiB")
    show_ratio("The same again, nothing new / first time", again, whole, 0.1)
    one = write_folders(bench.folder / "one-more", 1, False, first=2000)
    additions = (
        bench.ingest(one, base=bench.loaded(light, code), code=code) for code in (None, bench.before)
    )
    ours, then = in_turns(min(bench.rounds, 3), *additions)
    show_ratio("Add one run folder to 2,000 / before", ours, then, 0.5)


PARTS = (small_writes, large_ingest, many_models, many_files, small_addition, first_ingest, logs, run_folders)
