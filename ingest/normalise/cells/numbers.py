"""Parse numbers as people write them. Each column's decimal mark is decided from its file's evidence."""

import math

import polars as pl

from ingest.normalise.cells.parsing import FAULTS, MISSING, faults
from ingest.records import SOURCE, Sheet
from ingest.schema import Column
from ingest.vocabulary.headers import is_extra, map_key
from ingest.vocabulary.units import MULTIPLIERS, UNITS

_SPACES = " \u00a0\u202f\u2009'’_"
# Cells that can only have a decimal point, and a decimal comma.
DECIMALS = tuple(rf"^\d+[{mark}](\d\d?|\d{{4,}}) ?[A-Za-z%/]*$" for mark in ".,")
_PARTS = rf"^(?<sign>[-+−]?)(?<currency>\$?) ?(?<digits>[.,]?\d(?:[\d.,{_SPACES}]*\d)?\.?)(?<exponent>[eE][-+]?\d+)?\s*(?<unit>.*)$"  # noqa: E501


# By our name: the column, its header, and the factor of the header's unit.
Columns = dict[str, tuple[Column, str, float]]


def _is_count(columns: Columns) -> pl.Expr:
    return pl.col("column").is_in([name for name, (column, _, _) in columns.items() if column.type == "int"])


def _no_number(columns: Columns) -> pl.Expr:
    return (
        pl.when(_is_count(columns))
        .then(pl.lit("is not a whole number."))
        .otherwise(pl.lit("is not a number."))
    )


def _fault(cause: pl.Expr) -> pl.Expr:
    return pl.format('"{}" {}', pl.col("text").str.head(60), cause)


def _valid(decimal: str, thousands: str) -> str:
    grouped = "|".join(rf"[1-9]\d{{0,2}}(?:[{marks}]\d{{3}})+" for marks in (thousands, _SPACES))
    lakhs = rf"|[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}" if thousands == "," else ""
    return rf"^(?:\d*|{grouped}{lakhs})(?:[{decimal}]\d*)?$"


def has_marks(texts: pl.Series) -> bool:
    """Whether a cell has a decimal comma or thousands marks, so that `1.234` beside it may mean 1234.

    >>> has_marks(pl.Series(["1.234", "7,5"])), has_marks(pl.Series(["1.234"]))
    (True, False)
    """
    return bool(texts.str.contains(r"\d,\d|\.\d+\.").any())


def shows_only_commas(texts: pl.Series) -> bool:
    """Whether some cell can only have a decimal comma, and none only a decimal point.

    >>> shows_only_commas(pl.Series(["1.234", "7,5"])), shows_only_commas(pl.Series(["1.5", "7,5"]))
    (True, False)
    """
    point, comma = DECIMALS
    return bool(texts.str.contains(rf"{comma}|\.\d{{3}}[.,]").any() and not texts.str.contains(point).any())


def parse_numbers(
    sheet: Sheet, columns: Columns, decimal: str | None
) -> tuple[dict[str, pl.Series], pl.DataFrame]:
    """Floats in our units, and the faults.

    >>> from ingest.schema import TABLES
    >>> cells = pl.DataFrame({SOURCE: "a", "time": ["850 ms", "1,250.5"]})
    >>> columns = {"step_seconds": (TABLES["runs"].columns["step_seconds"], "time", 1.0)}
    >>> parse_numbers(Sheet(cells), columns, None)[0]["step_seconds"].to_list()
    [0.85, 1250.5]
    """
    cells = sheet.cells
    plain = (
        cells.lazy()
        .select(
            pl.col(header).cast(pl.Float64, strict=False).alias(n) for n, (_, header, _) in columns.items()
        )
        .collect()
    )
    texts = {
        name: cells[header] for name, (_, header, _) in columns.items() if cells[header].dtype == pl.String
    }
    unusual = [
        _long(cells, name, text, text.is_not_null() & plain[name].is_null())
        for name, text in texts.items()
        if text.null_count() != plain[name].null_count()
    ]
    decimal = sheet.decimal or decimal
    in_doubt = sheet.comma_is_likely or any(has_marks(part["text"]) for part in unusual)
    if decimal == "," or (decimal is None and in_doubt):
        # `1.234` is evidence, or in doubt itself.
        unusual += [
            _long(cells, name, text, text.str.contains(".", literal=True) & plain[name].is_not_null())
            for name, text in texts.items()
        ]
    values = {
        name: plain[name] if factor == 1 else plain[name] * factor for name, (_, _, factor) in columns.items()
    }
    if not unusual:
        return values, pl.DataFrame(schema=FAULTS)
    rest = pl.concat(unusual).with_columns(pl.col("text").str.strip_chars().str.strip_chars('"'))
    if not rest["text"].str.contains(r"\d").any():
        # Only words and marks for a missing value, as is usual.
        words = rest.filter(~pl.col("text").str.to_lowercase().is_in(MISSING))
        return values, words.select("row", "column", reason=_fault(_no_number(columns)))
    rest = rest.with_columns(is_dotted=pl.col("source").is_in(_dotted_sources(cells, columns)))
    parsed = _parse(rest, columns, decimal, sheet.comma_is_likely)
    for (name,), part in parsed.group_by("column"):
        values[name] = values[name].clone().scatter(part["row"], part["value"])
    return values, parsed.filter(pl.col("reason").is_not_null()).select(FAULTS.names())


def _dotted_sources(cells: pl.DataFrame, columns: Columns) -> list[str]:
    """The sources whose unparsed measurements, such as a loss of `1.65`, show a decimal point and no comma."""
    parsed = {header for _, header, _ in columns.values()}
    names = [name for name in cells.columns if name not in parsed and is_extra(map_key(name))]
    texts = [pl.col(name) for name in names if cells[name].dtype == pl.String and not name.startswith("\0")]
    if not texts:
        return []
    dot, comma = (pl.any_horizontal(text.str.contains(shows) for text in texts).any() for shows in DECIMALS)
    return cells.group_by(SOURCE).agg(is_dotted=dot & ~comma).filter("is_dotted")[SOURCE].to_list()


def _long(cells: pl.DataFrame, name: str, text: pl.Series, where: pl.Series) -> pl.DataFrame:
    rows = where.arg_true()
    frame = pl.DataFrame({"row": rows, "source": cells[SOURCE].gather(rows), "text": text.gather(rows)})
    return frame.with_columns(column=pl.lit(name))


def _parse(
    cells: pl.DataFrame,
    columns: Columns,
    decimal: str | None,
    comma_is_likely: bool,
) -> pl.DataFrame:
    factors = {
        f"{name} {unit}": factor
        for name, (column, _, _) in columns.items()
        for unit, factor in UNITS.get(column.unit or "", {}).items()
    }
    text, digits, unit, column = pl.col("text"), pl.col("digits"), pl.col("unit"), pl.col("column")
    is_whole = _is_count(columns)
    as_dot, as_comma, mark = pl.col("as_dot"), pl.col("as_comma"), pl.col("mark")

    def number(decimal: str, thousands: str) -> pl.Expr:
        bare = digits.str.replace_all(f"[{thousands}{_SPACES}]", "").str.replace(decimal, ".", literal=True)
        value = (bare + pl.col("exponent").fill_null("")).cast(pl.Float64, strict=False)
        return pl.when(digits.str.contains(_valid(decimal, thousands))).then(value)

    def factor_of(written: pl.Expr) -> pl.Expr:
        key = written.str.to_lowercase().str.replace_all(" per ", "/").str.replace_all(" ", "")
        header = column.replace_strict({name: factor for name, (_, _, factor) in columns.items()})
        stated = pl.concat_str(column, key, separator=" ")
        return (
            pl.when(key == "")
            .then(header)
            .otherwise(stated.replace_strict(factors, default=None, return_dtype=pl.Float64))
        )

    # `4k` tokens may be 4,000 or 4,096, so counts take no multiplier.
    multiplier = unit.str.head(1).replace_strict(MULTIPLIERS, default=None, return_dtype=pl.Float64)
    factor = pl.coalesce(factor_of(unit), pl.when(~is_whole).then(multiplier * factor_of(unit.str.slice(1))))

    # A count cannot be 4.096, so `4,096` there shows a thousands mark. So does `4.096`, where commas may rule.
    dot_fits = as_dot.is_not_null() & ~(is_whole & (as_dot % 1 != 0) & as_comma.is_not_null())
    comma_fits = as_comma.is_not_null() & ~(is_whole & (as_comma % 1 != 0) & as_dot.is_not_null())
    readable = pl.col("factor").is_not_null()
    for_dot = (readable & dot_fits & ~comma_fits).fill_null(False)
    for_comma = (readable & comma_fits & ~dot_fits).fill_null(False)
    dots, commas = (votes.sum().over("source", "column") for votes in (for_dot, for_comma))
    any_dot, any_comma = (votes.any().over("source") for votes in (for_dot, for_comma))
    decided = (
        pl.when(dots > commas)
        .then(pl.lit("."))
        .when(commas > dots)
        .then(pl.lit(","))
        .when(any_dot != any_comma)
        .then(pl.when(any_dot).then(pl.lit(".")).otherwise(pl.lit(",")))
        .when(~any_comma & pl.lit(not comma_is_likely) & (pl.col("is_dotted") | ~digits.str.contains(",")))
        .then(pl.lit("."))
    )
    in_doubt = as_dot.is_not_null() & as_comma.is_not_null() & (as_dot != as_comma)
    chosen = (
        pl.when(digits.str.contains(r"^\d+[.,]0$") | (mark.is_null() & ~in_doubt))
        .then(pl.coalesce(as_dot, as_comma))
        .when(mark == ".")
        .then(as_dot)
        .when(mark == ",")
        .then(as_comma)
    )
    sign = pl.when(pl.col("sign").is_in(["-", "−"])).then(-1).otherwise(1)
    reason = (
        pl.when(pl.col("value").is_not_null() | text.str.to_lowercase().is_in(MISSING))
        .then(None)
        .when(as_dot.is_null() & as_comma.is_null())
        .then(_no_number(columns))
        .when(~readable & is_whole & unit.is_in(list(MULTIPLIERS)))
        .then(pl.lit("may mean multiples of 1,000 or of 1,024. Write the number out."))
        .when(~readable)
        .then(pl.lit("is not a number in a unit of this column."))
        .when(mark.is_null())
        .then(pl.lit("is ambiguous. Name the decimal mark: --decimal . or --decimal ,"))
        .otherwise(
            pl.format('does not fit the decimal mark "{}" of its column. Correct it or give --decimal.', mark)
        )
    )
    return (
        cells.lazy()
        .with_columns(parts=text.str.extract_groups(_PARTS))
        .unnest("parts")
        .with_columns(unit=pl.col("currency") + unit)
        .with_columns(as_dot=number(".", ","), as_comma=number(",", "."), factor=factor)
        .with_columns(mark=pl.lit(decimal) if decimal else decided)
        .with_columns(value=sign * chosen * pl.col("factor"))
        .select("row", "column", "value", reason=_fault(reason))
        .collect()
    )


def check_range(values: pl.Series, column: Column, texts: pl.Series) -> tuple[pl.Series, list[pl.DataFrame]]:
    """The values in the column's type, and the faults of those that it cannot hold."""
    if math.isnan(values.sum()):
        values = values.fill_nan(None)
    low, high = values.min(), values.max()
    if not isinstance(low, float) or not isinstance(high, float):
        return values.cast(pl.Int64 if column.type == "int" else pl.Float64), []
    found = []
    if column.minimum is not None and low < column.minimum:
        cause = "is negative" if column.minimum == 0 else f"is less than {column.minimum:g}"
        found.append(faults(values < column.minimum, column.name, f'"{{}}" {cause}.', texts))
    most = column.maximum if column.maximum is not None else 1e18
    if high > most or low < -1e18:
        found.append(faults(values.abs() > most, column.name, f'"{{}}" is more than {most:,.0f}.', texts))
    if column.type == "int":
        whole = values.cast(pl.Int64, strict=False)
        if (broken := whole != values).any():
            found.append(faults(broken, column.name, '"{}" is not a whole number.', texts))
        return whole, found
    return values.replace(0.0, None) if column.zero_is_unknown and low <= 0 else values, found
