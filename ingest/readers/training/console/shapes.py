"""Lines that differ only in their digits have one *shape*. A pattern is matched once for each, not for each line."""

import re
from functools import cache

import polars as pl

from ingest.readers.training.trainer import TEXT

_ZEROS = bytes.maketrans(b"123456789", b"0" * 9)
_SHAPE = pl.col("shape")
# With more shapes than this share of the lines, matching each line is quicker.
_MOST_SHAPES = 0.01


def shapes_of(block: bytes) -> pl.Series:
    """For each line, a number that is equal for equal shapes."""
    return pl.read_lines(block.translate(_ZEROS), name="shape").to_series().hash().rechunk()


class Matcher:
    """Expressions over `lines`, or any of its rows. No pattern may tell one digit from another."""

    def __init__(self, lines: pl.DataFrame) -> None:
        self.lines, self._examples = lines, None
        if (
            "shape" in lines.columns
            and (firsts := lines["shape"].arg_unique()).len() < _MOST_SHAPES * lines.height
        ):
            self._examples = lines["text"].gather(firsts)
            places = _SHAPE.replace_strict(
                lines["shape"].gather(firsts), pl.int_range(firsts.len(), eager=True)
            )
            self.lines = lines.with_columns(places)

    @property
    def has_shapes(self) -> bool:
        return self._examples is not None

    def captured(self, pattern: str, group: int = 1) -> pl.Expr:
        if self._examples is None:
            return TEXT.str.extract(pattern, group)
        found = map(re.compile(pattern.replace("(?-u)", "(?a)")).search, self._examples)
        spans = [_byte_span(match, group) for match in found]
        if not any(spans):
            return pl.lit(None, pl.String)
        starts, lengths = (pl.lit(pl.Series([span and span[part] for span in spans])) for part in (0, 1))
        # A slice of a text would count its characters.
        return TEXT.cast(pl.Binary).bin.slice(starts.gather(_SHAPE), lengths.gather(_SHAPE)).cast(pl.String)

    def contains(self, pattern: str) -> pl.Expr:
        if self._examples is None:
            return TEXT.str.contains(pattern)
        return pl.lit(self._examples.str.contains(pattern)).gather(_SHAPE)

    def with_any(self, literals: tuple[str, ...]) -> pl.DataFrame:
        """The lines that have one of the literals, and perhaps those with other digits in its place."""
        if self._examples is None:
            return self.lines.filter(TEXT.str.contains(_any_of(literals)))
        has_one = self._examples.str.contains(re.sub(r"\d", "[0-9]", _any_of(literals)))
        return self.lines.filter(pl.lit(has_one).gather(_SHAPE)) if has_one.any() else self.lines.clear()


def _byte_span(match: re.Match[str] | None, group: int) -> tuple[int, int] | None:
    """The start and the length."""
    if not match or match[group] is None:
        return None
    return len(match.string[: match.start(group)].encode()), len(match[group].encode())


@cache
def _any_of(literals: tuple[str, ...]) -> str:
    """A pattern is twice as fast as `contains_any`."""
    return "|".join(map(pl.escape_regex, literals))
