"""How Slurm writes a time, a duration, a count and an energy. What cannot be read is NULL."""

from functools import cache

import polars as pl

from ingest.normalise.cells.dates import parse_dates, to_utc
from ingest.options import Options

_ISO = r"^([0-9]{4}-[0-9]{2}-[0-9]{2})[T _-]([0-9]{2}:[0-9]{2}:[0-9]{2})$"
_DURATION = r"^(?:(?<d>[0-9]{1,5})-)?(?:(?<h>[0-9]{1,5}):)?(?<m>[0-9]{1,2}):(?<s>[0-9]{2})(?:\.[0-9]+)?$"


def times(texts: pl.Series, options: Options) -> pl.Series:
    name = texts.name
    found = texts.to_frame().select(_usual_time(name, options.timezone)).to_series()
    if found.null_count() > texts.null_count():
        # Another SLURM_TIME_FORMAT, or a spreadsheet's. A day without its time would give wrong waits.
        others = texts.set(~texts.str.contains("^[ -~]*:[0-9]{2}[ -~]*$").fill_null(False), None)
        found = found.fill_null(parse_dates(others, pl.repeat("", len(texts), eager=True), name, options)[0])
    return found.alias(f"{name}_time")


@cache
def _usual_time(name: str, timezone: str | None) -> pl.Expr:
    text = pl.col(name)
    clock = text.str.replace(_ISO, "${1}T${2}").str.to_datetime(
        "%Y-%m-%dT%H:%M:%S", time_unit="us", strict=False
    )
    epoch = text.cast(pl.Int64, strict=False)
    return pl.coalesce(
        to_utc(pl.when(text.str.len_bytes() == 19).then(clock), timezone),
        (pl.when(epoch.is_between(10**9, 4 * 10**9)).then(epoch) * 10**6).cast(pl.Datetime("us")),
    )


def number(text: pl.Expr, pattern: str = r"^([0-9]{1,10})(?:\.0+)?$") -> pl.Expr:
    return text.str.extract(pattern).cast(pl.Int64)


def seconds(name: str) -> pl.Expr:
    parts = pl.col(name).str.extract_groups(_DURATION).struct
    d, h, m, s = (parts.field(part).cast(pl.Int64) for part in "dhms")
    return d.fill_null(0) * 86400 + h.fill_null(0) * 3600 + m * 60 + s


def nodes(name: str) -> pl.Expr:
    """8; 8-8 while the job waits; 1K for 1,024."""
    text = pl.col(name)
    least, most = number(text, r"^([0-9]{1,7})-[0-9]+$"), number(text, r"^[0-9]+-([0-9]{1,7})$")
    plain = number(text, r"^([0-9]{1,7})(?:\.0+)?$")
    count = pl.coalesce(plain, pl.when(least == most).then(least), number(text, r"^([0-9]{1,3})K$") * 1024)
    return pl.when(count > 0).then(count)


def joules() -> pl.Expr:
    rounded = pl.col("consumedenergy")
    unit = rounded.str.extract(r"([KMGTP]?)$").replace_strict(
        {prefix: 1000.0**power for power, prefix in enumerate(["", *"KMGTP"])}, return_dtype=pl.Float64
    )
    sources = (
        pl.col("consumedenergyraw").cast(pl.Float64, strict=False),
        pl.col("alloctres").str.extract(r"(?:^|,)energy=([0-9]+)(?:,|$)").cast(pl.Float64),
        rounded.str.strip_chars_end("KMGTP").cast(pl.Float64, strict=False) * unit,
    )
    # Slurm's "not measured" is 0, -2, or that as an unsigned number.
    return pl.coalesce(
        pl.when((energy > 0) & (energy < 1e17) & (energy != 2**32 - 2)).then(energy) for energy in sources
    )
