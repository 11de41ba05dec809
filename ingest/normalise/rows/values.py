"""Parse a sheet's cells into the values of our columns, and find the cells at fault."""

import re
from collections.abc import Iterator

import polars as pl

from ingest.normalise.cells import maps, switches
from ingest.normalise.cells.compound import holds_more_than_a_card
from ingest.normalise.cells.dates import parse_dates
from ingest.normalise.cells.numbers import Columns, check_range, parse_numbers
from ingest.normalise.cells.parsing import MISSING, Distinct, by_value, clean_text, faults
from ingest.normalise.layout.columns import ColumnPlan
from ingest.normalise.rows import keys
from ingest.options import Options
from ingest.records import LINE, SOURCE, Sheet
from ingest.schema import TABLES
from ingest.schema.runs import RESULTS
from ingest.vocabulary.headers import header_key
from ingest.vocabulary.wordings import is_per_gpu

# These hold a new value in nearly every row, so they are not cleaned value by value.
_IDS = ("identifier", "run_name", "job_id")


def numeric_columns(plan: ColumnPlan) -> Columns:
    columns = TABLES[plan.table].columns
    return {
        name: (columns[name], header, plan.factors[name])
        for name, header in plan.headers.items()
        if name in columns and columns[name].type in ("int", "float")
    }


def typed_values(sheet: Sheet, plan: ColumnPlan, options: Options) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
    cells, columns = sheet.cells, TABLES[plan.table].columns
    mapped = {name: header for name, header in plan.headers.items() if name in columns}
    numbers, bad = parse_numbers(sheet, numeric_columns(plan), options.decimal)
    found = [bad]
    values = {"source_id": cells[SOURCE], "source_line": cells[LINE]}
    not_recorded = plan.convention.not_recorded
    named = [h for n, h in mapped.items() if columns[n].type in ("text", "bool") and n not in _IDS]
    names = Distinct(cells[named or [SOURCE]])
    for name, header in mapped.items():
        column, cell = columns[name], cells[header]
        if name in numbers:
            number = numbers[name]
            if not_recorded is not None and column.role == "measure" and (number == not_recorded).any():
                number = number.replace(not_recorded, None)
            if name == "reported_mfu_pct" and "pct" not in header_key(header):
                number = _as_percent(number, cell, cells[SOURCE])
            values[name], out_of_range = check_range(number, column, cell)
            found += out_of_range
        elif column.type == "timestamp":
            values[name], bad = parse_dates(cell, cells[SOURCE], name, options)
            found.append(bad)
        elif column.type == "bool":
            values[name] = names.convert(header, switches.switch, pl.Boolean)
            if values[name].null_count() != cell.null_count():
                unread = values[name].is_null() & names.convert(header, clean_text).is_not_null()
                found.append(faults(unread, name, '"{}" is neither true nor false.', cell))
        elif name in _IDS:
            values[name] = _id(cell)
        else:
            values[name] = names.convert(header, maps.kernel_list if name == "fast_kernels" else clean_text)
    if "gpu_model" in values:
        found += _no_cards(
            values["gpu_model"], set(names.rows[mapped["gpu_model"]].cast(pl.String).drop_nulls())
        )
    decimal = sheet.decimal or options.decimal or ("," if sheet.comma_is_likely else None)
    if plan.settings:
        values["settings"] = maps.settings_of(_renamed(cells, plan.settings), decimal)
    if plan.extra:
        extras = _renamed(cells, plan.extra)
        if {"run_id", "source_id", "extra"} <= plan.extra.keys():
            extras = _of_our_own_export(extras, plan.table, values)
    if plan.extra and extras.width:
        values["extra"] = maps.extra_of(extras)
        if (key := keys.extra_key(extras)) is not None:
            values[keys.EXTRA_KEY] = key
    return pl.DataFrame(values), found


def _as_percent(shares: pl.Series, cells: pl.Series, sources: pl.Series) -> pl.Series:
    """A column without a per cent sign, whose figures are all at most 1, holds fractions."""
    frame = pl.DataFrame(
        {"share": shares, "signed": cells.cast(pl.String).str.contains("%"), "source": sources}
    )
    share = pl.col("share")
    is_fraction = ((share.max() <= 1) & ~pl.col("signed").any()).over("source")
    return frame.select(pl.when(is_fraction).then((share * 100).round(10)).otherwise(share)).to_series()


def _no_cards(cards: pl.Series, written: set[str]) -> Iterator[pl.DataFrame]:
    """The faults of the cells that hold something else than one GPU's name."""
    if counts := [text.strip() for text in written if re.fullmatch(r"[\d.]{1,3}", text.strip())]:
        reason = '"{}" is not a GPU name. If it is the GPU count, --map this column to num_gpus.'
        yield faults(cards.is_in(counts), "gpu_model", reason, cards)
    if longer := [text.strip() for text in written if holds_more_than_a_card(text)]:
        reason = (
            '"{}" holds more than one GPU\'s name. Take the name out with --extract, or --map it to settings.'
        )
        yield faults(cards.is_in(longer), "gpu_model", reason, cards)


def _of_our_own_export(extras: pl.DataFrame, table: str, values: dict[str, pl.Series]) -> pl.DataFrame:
    """Rows that a warehouse exported are the same rows again, without the ids that it gave them."""
    try:
        unpacked = maps.unpacked(extras["extra"])
    except pl.exceptions.ComputeError:
        # Somebody else's columns of these names.
        return extras
    values |= {name: extras[name] for name in ("source_model", "source_gpu_model") if name in extras.columns}
    ours = [name for name in extras.columns if name in TABLES[table].columns]
    return pl.DataFrame([*unpacked, *extras.drop(ours)])


def _id(cell: pl.Series) -> pl.Series:
    text = cell.cast(pl.String)
    if cell.dtype.is_float():
        return text.str.strip_suffix(".0").replace("NaN", None)
    if text.str.starts_with(" ").any() or text.str.ends_with(" ").any():
        text = text.str.strip_chars()
    if (text.str.len_bytes() <= len("null")).any():
        return pl.select(pl.when(~text.str.to_lowercase().is_in(MISSING)).then(text)).to_series()
    return text


def _renamed(cells: pl.DataFrame, headers: dict[str, str]) -> pl.DataFrame:
    return pl.DataFrame({key: cells[header] for key, header in headers.items()})


def with_outcome(
    rows: pl.DataFrame, cells: pl.DataFrame, plan: ColumnPlan, found: list[pl.DataFrame]
) -> pl.DataFrame:
    results = [name for name in RESULTS if name in rows.columns] or plan.results
    has_result = pl.any_horizontal(pl.lit(False), *(pl.col(name).is_not_null() for name in results))
    stated = [pl.col("is_valid")] if "is_valid" in rows.columns else []
    if header := plan.headers.get("status"):
        words = by_value(cells[header], clean_text)
        # Under `success` or `valid`, 1 means yes. Under `status`, it may be an exit code.
        is_switch = header_key(header) in ("success", "valid", "ok")
        ran = by_value(words, switches.switch if is_switch else switches.status, pl.Boolean)
        reason = '"{}" does not say whether the run succeeded. --map this column to is_valid or to extra.'
        # `Other` is what is left after success and the known failures, so the results decide.
        is_other = (words.str.to_lowercase() == "other").fill_null(False)
        found.append(faults(ran.is_null() & words.is_not_null() & ~is_other, "status", reason, words))
        stated.append(pl.lit(ran))
        other = pl.when(is_other, ~has_result).then(words)
        why = rows.select(pl.coalesce(by_value(words, switches.failure_reason), other)).to_series()
        rows = rows.with_columns(failure_reason=rows.get_column("failure_reason", default=why).fill_null(why))
    return rows.with_columns(is_valid=pl.coalesce(*stated, has_result))


def with_job_samples(rows: pl.DataFrame, plan: ColumnPlan, found: list[pl.DataFrame]) -> pl.DataFrame:
    """Samples per second and GPU have no column, so they are stored as the job's."""
    if not is_per_gpu(plan.headers.get("samples_per_second", "")):
        return rows
    each = rows["samples_per_second"]
    whole = each * rows.get_column("num_gpus", default=each.clear(len(each)))
    reason = "{} samples/s is per GPU, and the row gives no GPU count. Give --set num_gpus=N"
    found.append(faults(whole.is_null() & each.is_not_null(), "samples_per_second", reason, each))
    return rows.with_columns(whole)
