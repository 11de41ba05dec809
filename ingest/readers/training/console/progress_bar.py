"""tqdm's progress bar: ` 50%|█████     | 8/16 [07:44<07:36, 57.00s/it]`."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from heapq import merge

import polars as pl

from ingest.readers.in_logs import OPENING_STAMP
from ingest.readers.training.statements.hf_history import EVALUATION
from ingest.readers.training.statements.statement import Step
from ingest.readers.training.trainer import TEXT

BAR = (
    r"%\|[^|\r\n]*\| *(?P<step>\d{1,12})/(?P<total>\d{1,12}) \[(?:(?P<h>\d{1,6}):)?(?P<m>\d\d):(?P<s>\d\d)<"
    r"(?:[\d:?]+, +(?P<pace>\d{1,9}\.\d+)(?P<unit>it/s|s/it))?"
)
_BARS = re.compile(BAR.encode(), re.ASCII)
# The bars of loading, tokenising and saving say what they count. That of training does not.
_DESCRIBED = re.compile(rb"(?<!Train)(?<!Training)(?:[A-Za-z)]|\.\.\.|=\d+\)): +\d+$")
_EVALUATIONS = re.compile(EVALUATION.encode())
_STAMPED = re.compile(rb"%b[\w :]{0,20}$" % OPENING_STAMP.encode())
_MOST_STEPS = 4096
# By then the pace that a bar shows has forgotten the start.
_SETTLED_STEP = 10


def bar_step(text: pl.Expr = TEXT) -> pl.Expr:
    return text.str.extract(BAR).cast(pl.Float64, strict=False)


def bar_fields(text: pl.Expr = TEXT) -> dict[str, pl.Expr]:
    """The fields of a step, from the first bar in a text. The pace that it shows is a running mean."""
    groups = text.str.extract_groups(BAR).struct
    h, m, s, pace = (groups.field(name).cast(pl.Float64, strict=False) for name in ("h", "m", "s", "pace"))
    return {
        "elapsed_seconds": 3600 * h.fill_null(0) + 60 * m + s,
        "clock_tick": pl.lit(1.0),
        "shown_seconds": pl.when(groups.field("unit") == "it/s").then(1 / pace).otherwise(pace),
    }


@dataclass
class Bar:
    """The drawings of the bars with one total. A long one keeps every second step, every fourth, ..."""

    total: int
    steps: list[Step] = field(default_factory=list)
    last: Step = field(default_factory=dict)
    _every: int = 1
    _count: int = 0

    def add(self, step: Step) -> None:
        # A bar is drawn again whenever something is printed. Its step ended before the first time.
        if step["step"] in (0, self.last.get("step")):
            return
        if self._count % self._every == 0:
            self.steps.append(step)
        self.last, self._count = step, self._count + 1
        if len(self.steps) > _MOST_STEPS:
            self.steps, self._every = self.steps[::2], 2 * self._every

    def begins_late(self) -> bool:
        """After a resumption it jumps over the steps that were done before."""
        first = self.steps[0]["step"]
        return bool(self._count > 1 and first > 3 * (self.last["step"] - first) / (self._count - 1))

    def all_steps(self) -> list[Step]:
        if self._count == 1 and _SETTLED_STEP <= self.last["step"] < self.total:
            # W&B and notebooks keep only the last drawing. Its pace is of a few steps, so a long run's mean is better.
            shown, elapsed = self.last["shown_seconds"], self.last["elapsed_seconds"]
            mean = (elapsed - self.last["evaluated_seconds"]) / self.last["step"]
            return [
                self.last
                | {"logged_seconds": mean if elapsed >= 100 and 0.8 * shown < mean < 1.25 * shown else shown}
            ]
        *earlier, last = self.steps if self.steps[-1] is self.last else [*self.steps, self.last]
        is_closing = last["step"] == self.total and "wall_time" in last and len(earlier) > 2
        if is_closing and last["source_line"] > earlier[-1]["source_line"] + 1:
            # A quick bar shows its last step only when it is closed, after the model is saved.
            last = {name: last[name] for name in ("step", "source_line")}
        return [*earlier, last]


def plain_bars(blocks: Iterable[bytes]) -> Iterator[tuple[int, Step]]:
    """Each drawing of a bar without a description, as its total and a step."""
    line, evaluated, scores = 1, 0.0, set()
    for block in blocks:
        counted = 0
        for found in merge(_BARS.finditer(block), _EVALUATIONS.finditer(block), key=re.Match.start):
            start = found.start()
            if found.re is _EVALUATIONS:
                evaluated += 0 if found["_scores"] in scores else float(found["_seconds"])
                scores.add(found["_scores"])
            elif not _DESCRIBED.search(block, max(start - 16, 0), start):
                line, counted = line + block.count(b"\n", counted, start), start
                scores.clear()
                yield (
                    int(found["total"]),
                    _step_of(found) | {"source_line": line, "evaluated_seconds": evaluated},
                )
        line += block.count(b"\n", counted)


def _step_of(bar: re.Match[bytes]) -> Step:
    pace = float(bar["pace"] or 0)
    step: Step = {
        "step": int(bar["step"]),
        "elapsed_seconds": 3600 * int(bar["h"] or 0) + 60 * int(bar["m"]) + int(bar["s"]),
        "clock_tick": 1,
        "shown_seconds": 1 / pace if pace and bar["unit"] == b"it/s" else pace,
    }
    if stamp := _STAMPED.search(bar.string, max(bar.start() - 60, 0), bar.start()):
        with suppress(ValueError):
            step["wall_time"] = datetime.fromisoformat(stamp[0].split()[0].decode()).timestamp()
    return step
