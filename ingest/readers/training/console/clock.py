"""The time at the start of a log's line, in any of the forms that loggers write."""

import polars as pl

from ingest.normalise.cells.dates import to_utc

_DATED = r"\d{4}[-/]\d\d[-/]\d\d[ T]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:?\d\d\b)?"
# absl writes `I0317 09:59:16.246152`, with no year.
_YEARLESS = r"\b[IWEF]\d{4} \d\d:\d\d:\d\d\.\d+"
# The examples of Transformers, and nanotron, put the month first.
_AMERICAN = r"\d\d/\d\d/\d{4} \d\d:\d\d:\d\d"
_STAMP = rf'{_DATED}|{_AMERICAN}|{_YEARLESS}|"time_ms": \d{{13}}'
OPENING_WITH_STAMP = f"(?-u)^.{{0,120}}?({_STAMP})"
_DAY = 86_400


def stamp_in(line: pl.Expr) -> pl.Expr:
    # A pattern of ASCII without a group is matched three times as fast.
    return line.str.head(140).str.extract(f"(?-u){_STAMP}", 0)


def read_stamps(stamps: pl.Series, timezone: str | None) -> pl.DataFrame:
    """`logged_at` where the date is whole, `is_utc`, `clock_seconds`, and the `stamp_tick` of its last digit."""
    stamp, written = pl.col("stamp"), pl.col("written")
    # A long log has stamps of one form, and is spared the work for the others.
    forms = stamps.filter(
        stamps.str.len_bytes().is_first_distinct() | stamps.str.slice(2, 3).is_first_distinct()
    )

    def if_any(pattern: str, value: pl.Expr, dtype: type[pl.DataType] = pl.String) -> pl.Expr:
        return value if forms.str.contains(pattern).any() else pl.lit(None, dtype)

    zone = if_any(r"^.{20}", stamp.str.extract(r"(?-u)(?:Z|[-+]\d\d:?\d\d)$", 0).str.replace(":", ""))
    sign = pl.when(zone.str.starts_with("-")).then(-1).otherwise(1)
    east = zone.str.slice(1, 2).cast(pl.Int64, strict=False) * 60 + zone.str.slice(3).cast(
        pl.Int64, strict=False
    )
    is_yearless = if_any("^[IWEF]", stamp.str.head(1).is_in(["I", "W", "E", "F"]), pl.Boolean).fill_null(
        False
    )
    # A leap year, which has every day.
    in_leap_year = pl.format("2000-{}-{}", stamp.str.slice(1, 2), stamp.str.slice(3))
    year_first = pl.format(
        "{}-{}-{}{}", *(stamp.str.slice(*part) for part in ((6, 4), (0, 2), (3, 2), (10,)))
    )
    text = pl.coalesce(
        if_any("^[IWEF]", pl.when(is_yearless).then(in_leap_year)),
        if_any("^../", pl.when(stamp.str.slice(2, 1) == "/").then(year_first)),
        stamp.str.replace_many({"/": "-", "T": " ", ",": "."}),
    )
    # A format with the fraction in it is parsed eight times as slowly.
    second = (
        pl.col("text")
        .str.head(19)
        .str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False, cache=False)
    )
    fraction = if_any(
        r"^.{20}|^[IWEF]", pl.col("text").str.extract(r"\.[0-9]{1,6}", 0).cast(pl.Float64), pl.Float64
    )
    epoch = (
        if_any('^"', stamp.str.strip_prefix('"time_ms": '))
        .cast(pl.Int64, strict=False)
        .cast(pl.Datetime("ms"))
    )
    moment = pl.coalesce(
        epoch.cast(pl.Datetime("us")),
        pl.when(is_yearless)
        .then(written)
        .when(zone.is_null())
        .then(to_utc(written, timezone))
        .otherwise(written - pl.duration(minutes=sign * east.fill_null(0))),
    )
    micros = (pl.col("fraction").fill_null(0) * 1e6).round().cast(pl.Int64)
    is_fine = pl.col("fraction").is_not_null() | epoch.is_not_null()
    return (
        pl.LazyFrame({"stamp": stamps})
        .with_columns(text=text)
        .with_columns(fraction=fraction)
        .with_columns(written=second + pl.duration(microseconds=micros))
        .with_columns(moment=moment)
        .select(
            logged_at=pl.when(~is_yearless).then("moment"),
            is_utc=zone.is_not_null() | epoch.is_not_null() | (timezone is not None),
            clock_seconds=pl.col("moment").dt.epoch("us") / 1e6,
            stamp_tick=pl.when(is_fine).then(1e-3).when(stamp.is_not_null()).then(1.0),
        )
        .collect()
    )


class Calendar:
    """Keeps a clock without a year running through New Year, and through a February of 28 days."""

    def __init__(self) -> None:
        self._last: float | None = None
        self._shift = 0.0

    def unwrapped(self, times: pl.DataFrame) -> pl.Series:
        clock = pl.when(pl.col("logged_at").is_null()).then("clock_seconds")
        before = clock.forward_fill().shift().fill_null(pl.lit(self._last, pl.Float64))
        leap_day = 11_016  # 2000-02-29
        skips_it = (before // _DAY == leap_day - 1) & (clock // _DAY == leap_day + 1)
        jump = pl.when(clock < before - 300 * _DAY).then(366 * _DAY).when(skips_it).then(-_DAY).otherwise(0)
        shifted = times.select(clock=clock, shift=jump.cum_sum() + self._shift)
        if (known := shifted["clock"].drop_nulls()).len():
            self._last, self._shift = known[-1], shifted["shift"][-1]
        return (shifted["clock"] + shifted["shift"]).fill_null(times["clock_seconds"]).alias("clock_seconds")
