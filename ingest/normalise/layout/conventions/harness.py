"""The conventions of IBM's ado SFTTrainer harness, which made LLMFineTuningBench."""

import json
import re
from functools import lru_cache, reduce
from operator import or_

import polars as pl

from ingest.normalise.cells import maps
from ingest.normalise.cells.parsing import per_distinct
from ingest.normalise.cells.switches import switch
from ingest.normalise.layout.conventions.convention import Context, Convention
from ingest.records import DTYPES
from ingest.schema import TABLES, Column
from ingest.vocabulary.headers import header_key, meaning

_ITS_HEADERS = {header_key(name) for name in ("fms_hf_tuning_version", "dataset_tokens_per_second")}
# Values hold `-` and `.` too, as in `mixtral-8x7b-instruct-v0.1`. So a key has an underscore or no digit,
# but for the harness's switch `bf16`.
_KEY = re.compile(r"(?:^|-)([a-z][a-z0-9]*(?:_[a-z0-9]+)+|[a-z]+|bf16|fp16)\.")
_EXPERIMENT = re.compile(
    r"(?P<task>finetune)[-_](?P<method>full|gptq[-_]lora|lora|pt)(?:-(?P<backend>fsdp|ddp|dp))?"
    r"(?:-r-(?P<r>\d+)-a-(?P<lora_alpha>\d+)-tm-(?P<target_modules>[a-z_]+))?(?P<rest>.*)"
)
_CACHED = 1 << 14
_DEFAULT_BACKENDS = {("distributed_backend", "FSDP"), ("distributed_backend", "NONE")}
_KEYS_OF_COLUMNS = {
    "model_name": "model",
    "gpu_model": "gpu_model",
    "number_gpus": "num_gpus",
    "number_nodes": "num_nodes",
    "model_max_length": "seq_len",
    "batch_size": "batch_size",
    "enable_roce": "enable_roce",
}


def pairs(text: str) -> tuple[str, dict[str, str]]:
    """What stands before the first `key.value` pair, and the pairs."""
    before, *rest = _KEY.split(text)
    return before, dict(zip(rest[::2], rest[1::2], strict=True))


def experiment_facts(experiment_id: str, is_one_gpu: bool) -> dict[str, str]:
    """The facts in an experiment id. What is left of it, less all that repeats a column, is `experiment`."""
    name, facts = pairs(experiment_id.removeprefix("SFTTrainer."))
    if match := _EXPERIMENT.fullmatch(name):
        parts = {key: value for key, value in match.groupdict().items() if value}
        name = parts.pop("task") + parts.pop("rest", "")
        backend = parts.pop("backend", None)
        # The harness shards by default, and one GPU has nothing to shard: only a departure is a setting.
        if backend not in (None, "fsdp") and not is_one_gpu:
            parts["distributed_backend"] = backend.upper()
        facts = parts | facts
    return facts | {"experiment": name}


def _with_facts(rows: pl.DataFrame, context: Context) -> pl.DataFrame:
    """The rows with the settings, and any missing column, that their identifier and experiment id hold."""
    present = set(rows.columns)
    ids = rows.select(
        identifier=_without_known_values(rows, context.rejected)
        if "identifier" in present
        else pl.lit(None, pl.String),
        experiment=pl.col("experiment_id") if "experiment_id" in present else pl.lit(None, pl.String),
        is_one_gpu=pl.col("num_gpus").eq_missing(1) if "num_gpus" in present else pl.lit(False),
        settings=pl.col("settings") if "settings" in present else pl.repeat(maps.EMPTY, pl.len()),
    )
    complete = {name for name in present if not rows[name].has_nulls()} - {"settings"}
    found = per_distinct(ids, lambda distinct: _facts(distinct).drop(complete, strict=False))
    return rows.with_columns(
        rows[column.name].fill_null(column) if column.name in present - {"settings"} else column
        for column in found
    )


def _without_known_values(rows: pl.DataFrame, rejected: pl.Series) -> pl.Series:
    """Identifiers less the values that columns hold. Few distinct ones remain to be parsed.

    A value may leave a rest, as `8.0` leaves `.0`. That is harmless: the column outweighs it, and it is no setting.
    """
    keys = {key: name for key, name in _KEYS_OF_COLUMNS.items() if name in rows.columns}
    parts = (
        rows["identifier"].str.splitn("model_name.", 2).struct.rename_fields(["start", "end"]).struct.unnest()
    )
    if "model_name" in keys:
        # Models may be too many to search for all at once.
        is_key = pl.col("start").str.ends_with("-") | (pl.col("start") == "")
        parts = parts.with_columns(
            pl.col("end").str.strip_prefix(pl.when(is_key).then(rows["model"]).fill_null(""))
        )
    # With the hyphen, `batch_size.8` leaves `eval_batch_size.8` alone.
    text = "-" + pl.col("start") + ("model_name." + pl.col("end")).fill_null("")
    known = {
        f"-{key}.{int(value) if isinstance(value, bool) else value}": f"-{key}."
        for key, name in keys.items()
        if name != "model"
        for value in rows[name].unique().drop_nulls()
    }
    # The longest first, so that `batch_size.1` does not leave the 6 of 16 behind.
    longest = sorted(known, key=len, reverse=True)
    blanked = (
        text.str.replace_many(longest, [known[word] for word in longest], leftmost=True) if known else text
    )
    shortened = per_distinct(parts, lambda few: few.select(blanked)).to_series()
    # A row with an empty cell needs its whole identifier, unless it is rejected anyway.
    gaps = [rows[name].is_null() for name in keys.values() if rows[name].has_nulls()]
    if gaps and (has_gap := reduce(or_, gaps).scatter(rejected, False)).any():
        return rows["identifier"].zip_with(has_gap, shortened)
    return shortened


def _facts(ids: pl.DataFrame) -> pl.DataFrame:
    rows = []
    for identifier, experiment, is_one_gpu, own in ids.iter_rows():
        columns, settings = _of_experiment(experiment, is_one_gpu)
        more_columns, more_settings = _of_identifier(identifier)
        rows.append(columns | more_columns | {"settings": _merged(settings, more_settings, own)})
    names = dict.fromkeys(["settings", *(name for row in rows for name in row)])
    return pl.DataFrame(rows, {name: DTYPES[TABLES["runs"].columns[name].type] for name in names})


@lru_cache(maxsize=_CACHED)
def _merged(*settings: str) -> str:
    return maps.encode({key: value for text in settings for key, value in json.loads(text).items()})


@lru_cache(maxsize=_CACHED)
def _of_experiment(experiment_id: str | None, is_one_gpu: bool) -> tuple[dict[str, object], str]:
    return _sorted(experiment_facts(experiment_id, is_one_gpu) if experiment_id else {})


@lru_cache(maxsize=_CACHED)
def _of_identifier(identifier: str | None) -> tuple[dict[str, object], str]:
    return _sorted(pairs(identifier or "")[1])


def _sorted(facts: dict[str, str]) -> tuple[dict[str, object], str]:
    """The facts that have a column, typed, and the others as a map."""
    columns: dict[str, object] = {}
    settings = {}
    for key, text in facts.items():
        found = meaning("runs", key)
        if not text or maps.setting_value("", text) == "-1":
            continue
        if found and found.column == "fast_kernels":
            columns[found.column] = maps.kernel_list(text)
        elif found and (value := _typed(TABLES["runs"].columns[found.column], text)) is not None:
            columns[found.column] = value
        elif key not in _KEYS_OF_COLUMNS and (key, text.upper()) not in _DEFAULT_BACKENDS:
            settings[key] = text
    return columns, maps.encode(settings)


def _typed(column: Column, text: str) -> object:
    if column.type == "int":
        is_count = re.fullmatch(r"\d{1,9}(\.0+)?", text) and float(text) >= (column.minimum or 0)
        return int(float(text)) if is_count else None
    return switch(text) if column.type == "bool" else text if column.type == "text" else None


CONVENTION = Convention(
    lambda table, keys: table == "runs" and not _ITS_HEADERS.isdisjoint(keys),
    not_recorded=-1.0,
    unpack=_with_facts,
    defaults={"framework": "fms-hf-tuning", "grad_accum": "4"},
)
