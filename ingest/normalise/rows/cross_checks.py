"""Check a row's figures against each other. What the arithmetic settles is mended; the rest becomes a `problem`."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

import polars as pl

from ingest.normalise.cells.parsing import by_value
from ingest.normalise.layout.columns import ColumnPlan
from ingest.records import Note
from ingest.vocabulary.facts import facts
from ingest.vocabulary.names import canonical
from ingest.vocabulary.wordings import is_per_gpu

DATA_PARALLEL = re.compile(r"dp(_size|_degree)?|data_parallel(ism|_size|_degree)?")
# With one of these, the degrees that we know are not all.
_OTHER_DEGREE = re.compile(
    r"(fsdp|hsdp|sp|mp|dp_shard|dp_replicate|(sequence|model)_parallel)(_size|_degree)?"
)
_DP = "\0dp"
# Sources round their rates, and the cards of one name differ a little in memory.
_SLACK = 0.03
_LARGEST_CARD_GIB = 1024


@dataclass(frozen=True)
class Check:
    fails: pl.Expr
    # A row's `problem`.
    text: pl.Expr
    remedy: str = ""
    # The column that a row which fails it loses.
    voids: str | None = None


def _number(value: pl.Expr) -> pl.Expr:
    return value.round(1).cast(pl.String).str.strip_suffix(".0")


def _near(value: pl.Expr, other: pl.Expr) -> pl.Expr:
    return (value / other - 1).abs() < _SLACK


def _column(rows: pl.DataFrame, name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Float64) if name in rows.columns else pl.lit(None, pl.Float64)


def _model_parallel(rows: pl.DataFrame) -> pl.Expr:
    tp, pp, cp = (_column(rows, f"{name}_size").fill_null(1) for name in ("tp", "pp", "cp"))
    return tp * pp * cp


def with_layout(rows: pl.DataFrame, cells: pl.DataFrame, plan: ColumnPlan) -> tuple[pl.DataFrame, list[Note]]:
    """The rows with the GPU count that their degrees or nodes give, and their global batch in samples."""

    def settings(pattern: re.Pattern[str]) -> list[pl.Series]:
        found = (cells[header] for key, header in plan.settings.items() if pattern.fullmatch(key))
        return [column.cast(pl.String).str.strip_chars().cast(pl.Float64, strict=False) for column in found]

    counts = [
        _column(rows, "num_nodes") * per_node for per_node in settings(re.compile("(num_)?gpus_per_node"))
    ]
    if stated := settings(DATA_PARALLEL):
        # Trainers differ in whether expert parallelism multiplies the others.
        others = pl.max_horizontal(_column(rows, "ep_size"), *settings(_OTHER_DEGREE)).fill_null(1)
        rows = rows.with_columns(pl.when((others <= 1) & (stated[0] >= 1)).then(stated[0]).alias(_DP))
        counts.append(pl.col(_DP) * _model_parallel(rows))
    if counts:
        count = pl.coalesce(_column(rows, "num_gpus"), *counts)
        rows = rows.with_columns(
            num_gpus=pl.when(count % 1 == 0, count.is_between(1, 2**31)).then(count).cast(pl.Int64)
        )
    if not {"global_batch_size", "micro_batch_size", "grad_accum", "seq_len", "num_gpus"} <= set(
        rows.columns
    ):
        return rows, []
    batch, length = pl.col("global_batch_size"), pl.col("seq_len")
    is_tokens = ((batch == _samples_per_step(rows) * length) & (length > 1)).fill_null(False)
    notes = _notes(rows.filter(is_tokens), "the global batch counts tokens, so it is divided by seq_len.")
    return rows.with_columns(pl.when(is_tokens).then(batch // length).otherwise(batch).name.keep()), notes


def _samples_per_step(rows: pl.DataFrame) -> pl.Expr:
    replicas = _column(rows, "num_gpus") / _model_parallel(rows)
    return _column(rows, "micro_batch_size") * _column(rows, "grad_accum") * replicas


def with_problems(
    rows: pl.DataFrame, plan: ColumnPlan, more: list[Check], is_page: bool
) -> tuple[pl.DataFrame, list[Note]]:
    """The rows with their `problem`, and a note for each kind. `is_page`: a publisher wrote the headers."""
    notes: list[Note] = []
    problems, voided = [], []
    for check in (*_layout_checks(rows), *_rate_checks(rows, plan, is_page), *_memory_checks(rows), *more):
        fails = rows.select(check.fails).to_series()
        if fails.any():
            problem = pl.when(check.fails).then(check.text)
            problems.append(problem)
            voided += [pl.when(~fails.fill_null(False)).then(check.voids)] if check.voids else []
            failing = rows.with_columns(problem=problem).drop_nulls("problem")
            notes += _notes(
                failing, "{}. The row is stored, with this in its `problem` column." + check.remedy
            )
    if problems:
        rows = rows.with_columns(
            *voided, problem=pl.concat_str(problems, separator="; ", ignore_nulls=True).replace("", None)
        )
    return rows.drop(_DP, strict=False), notes


def _notes(rows: pl.DataFrame, text: str) -> list[Note]:
    """For each source, one note on its first row, whose problem stands for `{}`."""
    first = rows.group_by("source_id", maintain_order=True).agg(
        pl.len(), pl.col("source_line").first(), pl.first("problem") if "{}" in text else pl.lit("")
    )
    return [
        Note(
            f"Line {line}{f' and {count - 1:,} more' if count > 1 else ''}: {text.replace('{}', problem, 1)}",
            source_ids=(source,),
        )
        for source, count, line, problem in first.iter_rows()
    ]


def _layout_checks(rows: pl.DataFrame) -> Iterator[Check]:
    """A failed run whose layout does not divide is no contradiction: it was impossible."""
    present, ran = set(rows.columns), pl.col("is_valid")
    if "num_gpus" not in present:
        return
    gpus, degrees = pl.col("num_gpus"), _model_parallel(rows)
    divides = gpus % degrees == 0
    if not present.isdisjoint(("tp_size", "pp_size", "cp_size")):
        text = pl.format("num_gpus is {}, which does not divide by tp × pp × cp = {}", gpus, _number(degrees))
        yield Check(ran & ~divides, text)
    if _DP in present:
        product = pl.col(_DP) * degrees
        text = pl.format("num_gpus is {}, but dp × tp × pp × cp = {}", gpus, _number(product))
        yield Check(ran & divides & (gpus != product), text)
    if "num_nodes" in present:
        yield Check(
            ran & (gpus < pl.col("num_nodes")), pl.format("num_gpus is {}, on {} nodes", gpus, "num_nodes")
        )
    if {"global_batch_size", "micro_batch_size", "grad_accum"} <= present:
        samples = _samples_per_step(rows)
        text = pl.format(
            "the global batch is {}, but micro batch × accumulation × replicas = {}",
            "global_batch_size",
            _number(samples),
        )
        yield Check(ran & divides & (pl.col("global_batch_size") != samples), text)


def _rate_checks(rows: pl.DataFrame, plan: ColumnPlan, is_page: bool) -> Iterator[Check]:
    present = set(rows.columns)
    gpus, length = _column(rows, "num_gpus"), _column(rows, "seq_len")
    whole, each, samples = (
        _column(rows, name)
        for name in ("tokens_per_second", "tokens_per_second_per_gpu", "samples_per_second")
    )
    by_steps = _column(rows, "global_batch_size").fill_null(_samples_per_step(rows)) / _column(
        rows, "step_seconds"
    )
    expected = pl.coalesce(by_steps, samples, _column(rows, "trainer_samples_per_second")) * length
    is_checkable = not present.isdisjoint(
        ("step_seconds", "samples_per_second", "trainer_samples_per_second")
    )

    def remap(name: str, other: str) -> str:
        return f" If so: --map {shlex.quote(f'{plan.headers[name]}={other}')}" if name in plan.headers else ""

    if {"tokens_per_second", "tokens_per_second_per_gpu"} <= present:
        text = pl.format(
            "{} tokens/s is not {} GPUs × {} per GPU", _number(whole), _number(gpus), _number(each)
        )
        yield Check((whole - each * gpus).abs() > _SLACK * whole + gpus, text)
    elif "tokens_per_second" in present:
        remedy = remap("tokens_per_second", "tokens_per_second_per_gpu")
        text = pl.format(
            "{} tokens/s seems to be the rate per device, not that of all {} GPUs",
            _number(whole),
            _number(gpus),
        )
        if (header := plan.headers.get("tokens_per_second", "")) in plan.convention.per_gpu or is_per_gpu(
            header
        ):
            yield Check(whole.is_not_null() & (gpus > 1), text, remedy)
        elif "num_gpus" in present:
            is_one_share = _near(whole * gpus, expected) if is_checkable else _is_too_slow(rows)
            yield Check((gpus > 1) & is_one_share, text, remedy)
        if is_page and header and not is_checkable:
            is_bare = not re.search(r"(?i)total|global|job|aggregate|overall|cluster", header)
            is_open = (gpus.fill_null(2) > 1) & ~_is_too_slow(rows).fill_null(False) & _may_be_either(rows)
            is_open &= pl.col("is_published") & whole.is_not_null() & is_bare
            is_flat, remedy = _is_flat(rows), remedy.replace("so", "one GPU's", 1)
            text = pl.lit("the page does not say whether its rate is one GPU's or, as it is read, the job's")
            yield Check(is_open & ~is_flat, text, remedy)
            text = pl.format(
                "{} tokens/s is left out: it does not rise with the GPUs, so it may be one GPU's",
                _number(whole),
            )
            yield Check(is_open & is_flat, text, remedy, voids="tokens_per_second")
    elif "tokens_per_second_per_gpu" in present and is_checkable:
        text = pl.format(
            "{} tokens/s per GPU seems to be the rate of all {} GPUs", _number(each), _number(gpus)
        )
        yield Check(
            (gpus > 1) & _near(each, expected), text, remap("tokens_per_second_per_gpu", "tokens_per_second")
        )
    if {"samples_per_second", "step_seconds"} <= present:
        text = pl.format("{} samples/s seems to be the rate per device, by the step time", _number(samples))
        yield Check((gpus > 1) & _near(samples * gpus, by_steps), text)


def _is_flat(rows: pl.DataFrame) -> pl.Expr:
    """Whether twice the fewest GPUs of a workload, or more, gain less than a fifth."""
    if "num_gpus" not in rows.columns:
        return pl.lit(False)
    workload = {"source_id", "model", "method", "gpu_model", "dtype", "seq_len"}.intersection(rows.columns)
    gpus, rate = pl.col("num_gpus"), pl.col("tokens_per_second")
    fewest = gpus.filter(rate.is_not_null()).min()
    is_flat = (gpus >= 2 * fewest) & (rate < 1.2 * rate.filter(gpus == fewest).min())
    return is_flat.over(*workload).fill_null(False)


def _share_of_peak(rows: pl.DataFrame) -> pl.Expr:
    """Roughly the share of one GPU's peak that `tokens_per_second` needs."""
    if not {"model", "gpu_model"} <= set(rows.columns):
        return pl.lit(None, pl.Float64)
    weights = _fact(rows["model"], "models", "active_matmul_parameters")
    peak = _fact(rows["gpu_model"], "accelerators", "bf16_dense_tflops")
    return 6 * pl.lit(weights) * pl.col("tokens_per_second") / (pl.lit(peak) * 1e12)


def _is_too_slow(rows: pl.DataFrame) -> pl.Expr:
    """Whether a job of many GPUs would use under 1.5% of their peak, and an ordinary share if the rate is each's."""
    if "num_gpus" not in rows.columns or not (is_large := rows["num_gpus"] >= 16).any():
        return pl.lit(False)
    share = _share_of_peak(rows)
    return pl.lit(is_large) & share.is_between(0.15, 1) & (share / pl.col("num_gpus") < 0.015)


def _may_be_either(rows: pl.DataFrame) -> pl.Expr:
    """Unless one GPU cannot reach the rate. Publishers print the rate of one as `tokens/s` as often as the job's."""
    return (_share_of_peak(rows) < 1).fill_null(True)


def _memory_checks(rows: pl.DataFrame) -> Iterator[Check]:
    if "peak_memory_gib" not in rows.columns:
        return
    card = pl.lit(None, pl.Float64)
    if "gpu_model" in rows.columns:
        sizes = (
            _fact(rows["gpu_model"], "accelerators", name) for name in ("memory_gib", "memory_gb_marketed")
        )
        card = pl.coalesce(*sizes)
    peak = pl.col("peak_memory_gib")
    limit = pl.format("the card's {} GiB", _number(card)).fill_null("any card's")
    yield Check(
        peak > card.fill_null(_LARGEST_CARD_GIB) * (1 + _SLACK),
        pl.format("a peak memory of {} GiB is more than {}", _number(peak), limit),
        " Is it the sum over the GPUs, or in another unit? A header may state that: Peak memory (MiB).",
    )


@cache
def shipped(table: str, column: str) -> dict[str, float]:
    return {row["name"]: float(row[column]) for row in facts(table) if row[column]}


def _fact(names: pl.Series, table: str, column: str) -> pl.Series:
    known = shipped(table, column)
    return by_value(names, lambda name: known.get(canonical(names.name, name)), pl.Float64)
