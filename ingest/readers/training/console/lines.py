"""Find and parse the lines of console logs that some trainer knows. Only lines with a known literal are read."""

from collections import defaultdict
from functools import cache

import polars as pl

from ingest.readers.in_logs import COLOUR, OPENING_STAMP
from ingest.readers.training.console.clock import stamp_in
from ingest.readers.training.known import trainers
from ingest.readers.training.statements.recorder import FIELDS
from ingest.readers.training.trainer import NEVER, TEXT, Trainer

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
def _literals() -> list[str]:
    return [literal for trainer in trainers().values() for literal in trainer.literals]


@cache
def _has_literal() -> pl.Expr:
    # With this many literals, a pattern is twice as fast as `contains_any`.
    return TEXT.str.contains("|".join(map(pl.escape_regex, _literals())))


def candidates(lines: pl.DataFrame) -> pl.DataFrame:
    """Of lines with their `file`, those that may be of interest: without colours, and each redrawing apart."""
    following = pl.when(pl.col("file").shift(-1) == pl.col("file")).then(TEXT.shift(-1))
    every = lines.with_columns(next_text=following, place=pl.int_range(pl.len()))
    lines = _unwrapped(every.filter(_has_literal()), every).drop("place")
    lines = lines.with_columns(opening=TEXT.str.extract(f"^(?-u){OPENING_STAMP}", 0))
    if lines["opening"].is_not_null().any():
        lines = lines.with_columns(pl.col("text", "next_text").str.replace(f"^{OPENING_STAMP}", ""))
    if lines["text"].str.contains("\r", literal=True).any():
        lines = lines.with_columns(TEXT.str.split("\r")).explode("text").filter(_has_literal())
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
        lines = lines.with_row_index("order").with_columns(
            rank=TEXT.str.extract(_RANK), stamp=stamp_in(pl.coalesce("opening", TEXT))
        )
        owned = {
            trainer: own
            for trainer in self._present(lines["text"])
            if (own := lines.filter(TEXT.str.contains_any(list(trainer.literals)))).height
        }
        wrapped_steps: list[pl.Series] = []
        parts = [_NO_LINES]
        for trainer in sorted(owned, key=lambda one: not one.wraps):
            own = owned[trainer].with_columns(
                is_step=TEXT.str.contains(trainer.step), trainer=pl.lit(trainer.name)
            )
            if trainer.wraps:
                wrapped_steps.append(own.filter("is_step")["order"])
            elif wrapped_steps:
                own = own.filter(~pl.col("order").is_in(pl.concat(wrapped_steps).implode()))
            parts += _split(own, trainer)
            self._note(trainer, own)
        rows = pl.concat(parts, how="diagonal_relaxed")
        return self._unsilenced(rows).sort("order", maintain_order=True)

    def _present(self, texts: pl.Series) -> list[Trainer]:
        """The trainers that have a literal in some line. The steps of a long log's own trainer need no search."""
        wrapped = {one.wraps for one in trainers().values()}
        own = [one for one in self._shown[0] if one.name not in wrapped and not one.has_bar and not one.wraps]
        for trainer in own:
            texts = texts.filter(~texts.str.contains(trainer.step))
        found = set(texts.str.extract_many(_literals(), overlapping=True).explode().unique())
        return [one for one in trainers().values() if one in own or not found.isdisjoint(one.literals)]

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


def _split(own: pl.DataFrame, trainer: Trainer) -> list[pl.DataFrame]:
    common = ("order", "file", "source_line", "rank", "stamp", "trainer", "is_step", "text")
    others = own.filter(~pl.col("is_step")).select(common)
    if trainer.step == NEVER or others.height == own.height:
        return [others]
    fields = {**(trainers()[trainer.wraps].fields if trainer.wraps else {}), **trainer.fields}
    steps = own.lazy().filter("is_step").select(*common, **({"step": fields["progress"]} | fields))
    return [others, steps.collect()]
