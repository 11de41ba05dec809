"""tqdm's progress bar: ` 50%|█████     | 8/16 [07:44<07:36, 57.00s/it]`."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import polars as pl

from ingest.readers.training.statements.statement import Step
from ingest.readers.training.trainer import TEXT

BAR = (
    r"%\|[^|\r\n]*\| *(?P<step>\d{1,12})/(?P<total>\d{1,12}) \[(?:(?P<h>\d{1,6}):)?(?P<m>\d\d):(?P<s>\d\d)<"
    r"(?:[\d:?]+, +(?P<pace>\d{1,9}\.\d+)(?P<unit>it/s|s/it))?"
)
_BARS = re.compile(BAR.encode(), re.ASCII)
# The bars of loading, tokenising and saving say what they count. That of training does not.
_DESCRIBED = re.compile(rb"(?<!Train)(?<!Training)(?:[A-Za-z)]|\.\.\.|=\d+\)): +\d+$")
_MOST_STEPS = 4096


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
        if step["step"] == self.last.get("step"):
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
        return self.steps if self.steps[-1] is self.last else [*self.steps, self.last]


def plain_bars(blocks: Iterable[bytes]) -> Iterator[tuple[int, Step]]:
    """Each drawing of a bar without a description, as its total and a step."""
    line = 1
    for block in blocks:
        counted = 0
        for bar in _BARS.finditer(block):
            start = bar.start()
            if not int(bar["step"]) or _DESCRIBED.search(block, max(start - 16, 0), start):
                continue
            line, counted = line + block.count(b"\n", counted, start), start
            pace = float(bar["pace"] or 0)
            yield (
                int(bar["total"]),
                {
                    "source_line": line,
                    "step": int(bar["step"]),
                    "elapsed_seconds": 3600 * int(bar["h"] or 0) + 60 * int(bar["m"]) + int(bar["s"]),
                    "clock_tick": 1,
                    "shown_seconds": 1 / pace if pace and bar["unit"] == b"it/s" else pace,
                },
            )
        line += block.count(b"\n", counted)
