"""Recognise the log of any loop, and hand it to the reader of consoles with its steps in one form."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache

import polars as pl

from ingest.files.document import Document
from ingest.readers.in_logs import lines_of
from ingest.readers.not_results import PROSE_NAME, RECORDED, TABLE_NAME
from ingest.readers.training.any_loop.header import listed_gpus, stated_facts
from ingest.readers.training.any_loop.lines import MAY_BE_STEP, Lines, find_lines
from ingest.readers.training.any_loop.loops import LOOPS, OWN_LOOP, Loop
from ingest.readers.training.any_loop.runs import Run, settled, split_runs
from ingest.readers.training.console import reader as console
from ingest.readers.training.known import trainers
from ingest.readers.training.trainer import TEXT, Facts
from ingest.readers.training.trainers.any_loop import END, FIGURES, STEP
from ingest.readers.training.trainers.notebook import FACTS
from ingest.records import Piece, Reader
from ingest.vocabulary.headers import header_key

_OTHER_NAME = re.compile(
    r"(?<![a-z])(eval|infer|valid|predict|serv(er|ing)|download)|\.(ya?ml|toml|svg|tex|lock)$"
)
# The opening of a line holds its time and its rank.
_OPENING = 140


def _samples(document: Document) -> Iterator[str]:
    """Pieces of the text that may hold a step."""
    return (piece for piece in document.pieces() if pl.Series([piece]).str.contains(MAY_BE_STEP)[0])


@lru_cache(maxsize=1)
def _found(document: Document) -> tuple[Loop, Lines] | None:
    name = document.name.lower()
    if (
        not document.is_text
        or PROSE_NAME.search(name)
        or TABLE_NAME.search(name)
        or document.head[:2] in ('{"', "{\n")
    ):
        return None
    shown = set()
    for trainer in console.shown_trainers(document):
        if trainer.name and not trainer.is_library:
            return None
        shown.add(trainer)
    if next(_samples(document), None) is None:
        return None
    marks = [TEXT.str.contains(loop.mark) for loop in LOOPS]
    matches = (
        pl.DataFrame({"text": [piece]}).select(pl.concat_list(marks))["text"][0]
        for piece in _samples(document)
    )
    loop = next((LOOPS[found.arg_max()] for found in matches if found.any()), OWN_LOOP)
    # A library's own steps are surer than those of an unknown loop around it.
    steps_of_others = "|".join(trainer.step for trainer in shown if trainer.is_library)
    if (
        loop is OWN_LOOP
        and steps_of_others
        and any(re.search(steps_of_others, text) for text in document.pieces())
    ):
        return None
    given = {label: (column, 1.0) for label, column in document.options.map.items()}
    lines = find_lines(
        document, tuple((header_key(label), to) for label, to in {**loop.figures, **given}.items())
    )
    if not lines.steps.height:
        return None
    rises = lines.steps["step"].diff().drop_nulls()
    counts = (rises > 0).sum() > (rises < 0).sum()
    if lines.steps["counter"][0].startswith("batch"):
        # In a sweep's `batch 1`, `batch 2`, `batch 4`, it is a size.
        counts &= (rises == rises.median()).sum() > rises.len() / 2 and "loss" in lines.steps.columns
    is_training = lines.steps["shows_training"][0] and not _OTHER_NAME.search(name)
    is_sure = loop is not OWN_LOOP or (counts and (is_training or re.match(RECORDED, document.head)))
    return (loop, lines) if is_sure else None


def _written(loop: Loop, lines: Lines) -> pl.DataFrame:
    """By `source_line`, the `steps` that it holds, in the one form."""
    parts, done = [], 0
    facts: Facts = {}
    for steps in split_runs(lines.steps):
        header = [text for number, text in lines.others if done < number < steps["source_line"][0]]
        stated = {} if lines.quotes_source else stated_facts(header, loop)
        if len(gpus := set(listed_gpus(header))) == 1 and "..." not in (gpu := gpus.pop()):
            stated.setdefault("gpu_model", gpu)
        facts = stated or facts
        run = Run(steps, facts | {"framework": loop.framework}, lines.labels)
        figures = settled(run).select(
            "source_line",
            steps=STEP + pl.concat_str(pl.col(FIGURES).cast(pl.String).fill_null("-"), separator=" "),
        )
        is_first = pl.int_range(pl.len()) == 0
        parts.append(
            figures.with_columns(
                pl.col("steps")
                + pl.when(is_first).then(pl.lit(f" {json.dumps(run.facts)}")).otherwise(pl.lit(""))
            )
        )
        done = steps["source_line"][-1]
    ends = [
        (number, END + json.dumps({"runtime_seconds": seconds, "peak_memory_gib": gb and gb * 1e9 / 2**30}))
        for number, seconds, gb in lines.ends
    ]
    parts.append(pl.DataFrame(ends, {"source_line": pl.Int64, "steps": pl.String}, orient="row"))
    return pl.concat(parts).group_by("source_line").agg(pl.col("steps").str.join("\r"))


def _rewritten(document: Document, written: pl.DataFrame) -> Iterator[bytes]:
    """The log with its steps, its lines of a bad end, and nothing else. Each line keeps its number."""
    is_kept = TEXT.str.contains_any([*trainers()[""].literals, FACTS])
    opening = TEXT.str.head(_OPENING).str.replace(r"(?s)\r.*", "")
    text = pl.concat_str(
        opening + " " + pl.col("steps"), pl.when(is_kept).then(TEXT), separator="\r", ignore_nulls=True
    )
    for lines, _ in lines_of(document):
        joined = lines.join(written, "source_line", how="left", maintain_order="left")
        yield joined.select((text + "\n").str.join()).item().encode()


def _read(document: Document) -> Iterator[Piece]:
    found = _found(document)
    assert found
    _found.cache_clear()
    with document.showing(_rewritten(document, _written(*found))) as log:
        yield from console.READER.read(log)


READER = Reader(
    "training loop",
    lambda document: _found(document) is not None,
    _read,
    shares=True,
    includes=console.READER,
)
