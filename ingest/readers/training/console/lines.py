"""Find and parse the lines of console logs that some trainer knows. Only lines with a known literal are read."""

from collections import defaultdict
from functools import cache

import polars as pl

from ingest.readers.in_logs import COLOUR, OPENING_STAMP
from ingest.readers.training.console.clock import OPENING_WITH_STAMP, stamp_in
from ingest.readers.training.console.shapes import Matcher
from ingest.readers.training.known import trainers
from ingest.readers.training.statements.recorder import FIELDS
from ingest.readers.training.trainer import CAPTURED, NEVER, TEXT, Trainer

# srun --label, torchrun, mpirun --tag-output, and DeepSpeed's pdsh.
_RANK = r"^\s*((?:(?:\d+: |\[(?:rank|default) ?\d+\]:?|\[\d+,\d+\]<std\w+>:|[a-z][\w.-]*\d: )\s*)+)"
_WIDEST_TERMINAL, _MOST_PIECES = 240, 5
_NO_LINES = pl.DataFrame(
    schema={
        "order": pl.get_index_type(),
        **dict.fromkeys(("file", "source_line"), pl.Int64()),
        **{name: FIELDS[name] for name in ("progress", "step", "logged_loss", "live_slices", "values")},
        **dict.fromkeys(("is_step", "is_summary"), pl.Boolean()),
        **dict.fromkeys(("rank", "stamp", "trainer", "text"), pl.String()),
    }
)


@cache
def _literals() -> tuple[str, ...]:
    return tuple(literal for trainer in trainers().values() for literal in trainer.literals)


def candidates(lines: pl.DataFrame) -> pl.DataFrame:
    """Of lines with their `file`, those that may be of interest: without colours, and each redrawing apart."""
    following = pl.when(pl.col("file").shift(-1) == pl.col("file")).then(TEXT.shift(-1))
    every = lines.with_columns(next_text=following, place=pl.int_range(pl.len()))
    lines = _unwrapped(Matcher(every).with_any(_literals()), every).drop("place")
    matcher = Matcher(lines)
    lines = matcher.lines.with_columns(opening=matcher.captured(f"(?-u)^{OPENING_STAMP}", 0))
    if lines["opening"].is_not_null().any():
        lines = lines.with_columns(pl.col("text", "next_text").str.replace(f"^{OPENING_STAMP}", ""))
    if lines["text"].str.contains("\r", literal=True).any():
        drawings = lines.drop("shape", strict=False).with_columns(TEXT.str.split("\r")).explode("text")
        lines = Matcher(drawings).with_any(_literals())
    if lines["text"].str.contains("\x1b", literal=True).any():
        lines = lines.with_columns(TEXT.str.replace_all(COLOUR, ""))
    return lines


def _unwrapped(lines: pl.DataFrame, every: pl.DataFrame) -> pl.DataFrame:
    """Where a terminal has wrapped the line of a step, it gets its other pieces back."""
    for trainer in (trainer for trainer in trainers().values() if trainer.piece != NEVER):
        short = lines.filter(TEXT.str.len_bytes() < _WIDEST_TERMINAL)
        broken = short.filter(TEXT.str.contains(trainer.step), ~TEXT.str.contains(trainer.whole))
        for offset in range(1, _MOST_PIECES):
            if not broken.height:
                break
            pieces = every.select("file", place=pl.col("place") - offset, piece=TEXT)
            pieces = pieces.filter(pl.col("place").is_in(broken["place"].implode()))
            piece = pl.col("piece")
            broken = broken.join(pieces, on=("file", "place")).filter(
                piece.str.contains(trainer.piece), ~piece.str.contains(trainer.step)
            )
            broken = broken.with_columns(text=TEXT + " " + piece).drop("piece")
            lines = lines.update(broken["place", "text"], on="place")
            lines = lines.drop("shape", strict=False) if broken.height else lines
    return lines


def is_whole(texts: pl.Series) -> pl.Series:
    """Whether each line, if it lacks its line end, visibly has all its fields."""
    by_trainer = (
        TEXT.str.contains_any(list(trainer.literals)) & TEXT.str.contains(trainer.whole)
        for trainer in trainers().values()
    )
    return texts.to_frame("text").select(pl.any_horizontal(by_trainer)).to_series()


class LineParser:
    """It remembers which trainers each file has shown, since some silence others."""

    def __init__(self) -> None:
        self._shown: dict[int, set[Trainer]] = defaultdict(set)

    def parsed(self, lines: pl.DataFrame) -> pl.DataFrame:
        """The lines with a step's fields, once for each trainer that they may be of."""
        matcher = Matcher(lines.with_row_index("order"))
        has_openings = lines["opening"].is_not_null().any()
        matcher.lines = matcher.lines.with_columns(
            rank=matcher.captured(_RANK),
            stamp=stamp_in(pl.coalesce("opening", TEXT))
            if has_openings or not matcher.has_shapes
            else matcher.captured(OPENING_WITH_STAMP),
        )
        owned = {
            trainer: own
            for trainer in (trainers().values() if matcher.has_shapes else _present(lines["text"]))
            if (own := matcher.with_any(trainer.literals)).height
        }
        wrapped_steps: list[pl.Series] = []
        parts = [_NO_LINES]
        for trainer in sorted(owned, key=lambda one: not one.wraps):
            # A library's steps are told by digits, such as those of its rank.
            is_step = (TEXT.str if trainer.is_library else matcher).contains(trainer.step)
            own = owned[trainer].with_columns(is_step=is_step, trainer=pl.lit(trainer.name))
            if trainer.wraps:
                wrapped_steps.append(own.filter("is_step")["order"])
            elif wrapped_steps:
                own = own.filter(~pl.col("order").is_in(pl.concat(wrapped_steps).implode()))
            parts += _split(own, trainer, matcher)
            self._note(trainer, own)
        rows = pl.concat(parts, how="diagonal_relaxed")
        rows = self._unsilenced(rows)
        return rows[rows.select(pl.arg_sort_by("order", maintain_order=True)).to_series()]

    def _note(self, trainer: Trainer, own: pl.DataFrame) -> None:
        unseen = [file for file in own["file"].unique() if trainer not in self._shown[file]]
        if trainer.name and unseen:
            is_sure = pl.col("is_step") | TEXT.str.contains(trainer.evidence) | trainer.is_exclusive
            for file in own.filter(pl.col("file").is_in(unseen)).filter(is_sure)["file"].unique():
                self._shown[file].add(trainer)

    def _unsilenced(self, rows: pl.DataFrame) -> pl.DataFrame:
        file, trainer, every = pl.col("file"), pl.col("trainer"), trainers().values()
        for exclusive in (one for one in every if one.is_exclusive):
            if files := [number for number, shown in self._shown.items() if exclusive in shown]:
                rows = rows.filter(~file.is_in(files) | trainer.is_in(["", exclusive.name]))
        for guest in (one for one in every if one.wraps or one.is_library):
            # Their lines count for another trainer's run, so only in a log that is surely theirs too.
            files = [number for number, shown in self._shown.items() if guest in shown]
            rows = rows.filter(file.is_in(files) | (trainer != guest.name))
        for library in {one for shown in self._shown.values() for one in shown if one.is_library}:
            files = [
                number for number, shown in self._shown.items() if any(not one.is_library for one in shown)
            ]
            rows = rows.filter(~(file.is_in(files) & (trainer == library.name) & pl.col("is_step")))
        return rows


def _present(texts: pl.Series) -> list[Trainer]:
    """The trainers that have a literal in some line."""
    found = set(texts.str.extract_many(list(_literals()), overlapping=True).explode().unique())
    return [one for one in trainers().values() if not found.isdisjoint(one.literals)]


def _split(own: pl.DataFrame, trainer: Trainer, matcher: Matcher) -> list[pl.DataFrame]:
    common = ("order", "file", "source_line", "rank", "stamp", "trainer", "is_step", "text")
    others = own.filter(~pl.col("is_step")).select(common)
    if trainer.step == NEVER or others.height == own.height:
        return [others]
    fields = {**(trainers()[trainer.wraps].fields if trainer.wraps else {}), **trainer.fields}
    names = {
        name for field in fields.values() for name in field.meta.root_names() if name.startswith(CAPTURED)
    }
    steps = own.lazy().filter("is_step")
    steps = steps.with_columns(matcher.captured(name.removeprefix(CAPTURED)).alias(name) for name in names)
    steps = steps.select(*common, **({"step": fields["progress"]} | fields))
    return [others, steps.collect()]
