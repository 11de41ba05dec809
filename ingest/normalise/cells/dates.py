"""Parse dates as people write them. The order of day and month is decided from the column's evidence."""

import polars as pl

from ingest.normalise.cells.parsing import FAULTS, MISSING
from ingest.options import Options

_TIME = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?<date>.+?)"
    r"(?:(?:T|,? +|_| at )"
    r"(?<hour>[0-9][0-9]?):(?<minute>[0-9][0-9])(?::(?<second>[0-9][0-9](?:[.,][0-9]+)?))? *(?<half>[ap]m)?"
    r" *(?<zone>Z|UTC|GMT|[-+][0-9][0-9](?::?[0-9][0-9])?)?)?$"
)
_FOUR_DIGIT_YEAR = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d %B %Y", "%B %d %Y", "%d-%B-%Y")
_NUMERIC = r"^(?<first>[0-9][0-9]?)(?<mark>[-/.]) ?(?<next>[0-9][0-9]?)[-/.] ?(?<year>[0-9]{4}|[0-9][0-9])$"


def to_utc(times: pl.Expr, timezone: str | None) -> pl.Expr:
    """Clock times of a zone as UTC. With no zone they stay as written."""
    if timezone is None:
        return times
    zoned = times.dt.replace_time_zone(timezone, ambiguous="earliest", non_existent="null")
    return zoned.dt.convert_time_zone("UTC").dt.replace_time_zone(None)


def parse_dates(
    cells: pl.Series, sources: pl.Series, name: str, options: Options
) -> tuple[pl.Series, pl.DataFrame]:
    """Timestamps without a zone, and the faults.

    >>> cells = pl.Series(["03/04/2026", "25/04/2026"])
    >>> str(parse_dates(cells, pl.Series(["a", "a"]), "measured_at", Options())[0][0])
    '2026-04-03 00:00:00'
    """
    text, date = pl.col("text"), pl.col("date")
    frame = pl.DataFrame({"source": sources, "text": cells.cast(pl.String).str.strip_chars()})
    first, following = pl.col("first").cast(pl.Int32), pl.col("next").cast(pl.Int32)
    day_first, month_first = (first > 12).any().over("source"), (following > 12).any().over("source")
    order = (
        pl.lit(options.date_order)
        if options.date_order
        else pl.when(day_first != month_first)
        .then(pl.when(day_first).then(pl.lit("dmy")).otherwise(pl.lit("mdy")))
        .when((first == following) | (~month_first & (pl.col("mark") == ".")))
        .then(pl.lit("dmy"))
    )
    year = pl.col("year").str.pad_start(3, "0").str.pad_start(4, "2")
    numeric = (
        pl.when(pl.col("order") == "dmy")
        .then(pl.format("{}-{}-{}", year, following, first))
        .when(pl.col("order") == "mdy")
        .then(pl.format("{}-{}-{}", year, first, following))
    )
    worded = (
        date.str.replace(r"([0-9])(st|nd|rd|th)\b", "${1}")
        .str.replace(r"([A-Za-z])\.", "${1}")
        .str.replace(",", "")
        .str.replace(r"([A-Za-z])-([0-9][0-9])$", "${1}-20${2}")
    )
    written = pl.when(pl.col("year").is_not_null()).then(numeric).otherwise(worded)
    day = pl.coalesce(pl.col("written").str.to_date(form, strict=False) for form in _FOUR_DIGIT_YEAR)
    hour = pl.col("hour").cast(pl.Int64).fill_null(0)
    half = pl.col("half").str.to_lowercase()
    hour = (
        pl.when(half.is_null() | (hour > 12))
        .then(hour)
        .otherwise(hour % 12 + 12 * (half == "pm").cast(pl.Int64))
    )
    minute = pl.col("minute").cast(pl.Int64).fill_null(0)
    second = pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0)
    clock = pl.when((hour < 24) & (minute < 60) & (second < 61) & day.dt.year().is_between(1970, 2200)).then(
        day.cast(pl.Datetime("us"))
        + pl.duration(hours=hour, minutes=minute, microseconds=(second * 1e6).round().cast(pl.Int64))
    )
    zone = pl.col("zone").str.replace(":", "")
    east = zone.str.slice(1, 2).cast(pl.Int64, strict=False) * 60 + (
        zone.str.slice(3, 2).cast(pl.Int64, strict=False).fill_null(0)
    )
    offset = pl.duration(minutes=pl.when(zone.str.starts_with("-")).then(-east).otherwise(east).fill_null(0))
    # Seconds or milliseconds since 1970, as pandas writes dates to JSON; or a spreadsheet's count of days.
    epoch = text.cast(pl.Float64, strict=False)
    micros = (
        pl.when(epoch.is_between(1e9, 4e9))
        .then(epoch * 1e6)
        .when(epoch.is_between(1e12, 4e12))
        .then(epoch * 1e3)
        .when(epoch.is_between(36_526, 73_050))
        .then(((epoch - 25_569) * 86_400).round() * 1e6)
    )
    value = pl.coalesce(
        micros.round().cast(pl.Int64).cast(pl.Datetime("us")),
        pl.when(zone.is_null())
        .then(to_utc(pl.col("clock"), options.timezone))
        .otherwise(pl.col("clock") - offset),
    )
    reason = (
        pl.when(pl.col("value").is_not_null() | text.str.to_lowercase().is_in(MISSING))
        .then(None)
        .when(pl.col("year").is_not_null() & pl.col("order").is_null())
        .then(pl.lit("is ambiguous. Name the order: --date-order dmy or --date-order mdy"))
        .when(pl.col("clock").is_not_null())
        .then(pl.lit(f"is a time that the clocks of {options.timezone} skipped. Check --timezone."))
        .otherwise(pl.lit("is not a date. Write it like 2026-04-15 11:29."))
    )
    parsed = (
        frame.lazy()
        .unique()
        .with_columns(parts=text.str.extract_groups(_TIME))
        .unnest("parts")
        .with_columns(parts=date.str.extract_groups(_NUMERIC))
        .unnest("parts")
        .with_columns(order=order)
        .with_columns(written=written)
        .with_columns(clock=clock)
        .with_columns(value=value)
        .select("source", "text", "value", reason=pl.format('"{}" {}', text.str.head(60), reason))
    )
    rows = frame.lazy().join(parsed, on=["source", "text"], how="left", maintain_order="left").collect()
    bad = rows.with_row_index("row").filter(pl.col("reason").is_not_null()).with_columns(column=pl.lit(name))
    return rows["value"], bad.select(FAULTS.names())
