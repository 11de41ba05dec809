"""The conventions of IBM's ado SFTTrainer harness, which made LLMFineTuningBench."""

import json
import re

import polars as pl

from ingest.headers import header_key, meaning
from ingest.normalise import maps
from ingest.normalise.cells import per_distinct
from ingest.normalise.columns import Plan
from ingest.normalise.switches import switch
from ingest.pieces import DTYPES
from ingest.schema import TABLES

NOT_RECORDED = -1.0
DEFAULTS = {"framework": "fms-hf-tuning", "grad_accum": "4"}
_ITS_HEADERS = {header_key(name) for name in ("fms_hf_tuning_version", "dataset_tokens_per_second")}
# Values hold `-` and `.` too, as in `mixtral-8x7b-instruct-v0.1`. So a key has an underscore or no digit.
_KEY = re.compile(r"(?:^|-)([a-z][a-z0-9]*(?:_[a-z0-9]+)+|[a-z]+)\.")
_EXPERIMENT = re.compile(
    r"(?P<task>finetune)[-_](?P<method>full|gptq[-_]lora|lora|pt)(?:-(?P<backend>fsdp|ddp|dp))?"
    r"(?:-r-(?P<r>\d+)-a-(?P<lora_alpha>\d+)-tm-(?P<target_modules>[a-z_]+))?(?P<rest>.*)"
)
_KEYS_OF_COLUMNS = {
    "model_name": "model",
    "gpu_model": "gpu_model",
    "number_gpus": "num_gpus",
    "number_nodes": "num_nodes",
    "model_max_length": "seq_len",
    "batch_size": "batch_size",
}


def is_harness(plan: Plan) -> bool:
    return plan.table == "runs" and any(
        header_key(header) in _ITS_HEADERS for header in plan.headers.values()
    )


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


def with_harness_facts(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows with the settings, and any missing column, that their identifier and experiment id hold."""
    ids = rows.select(
        identifier=_without_known_values(rows) if "identifier" in rows.schema else pl.lit(None, pl.String),
        experiment=pl.col("experiment_id") if "experiment_id" in rows.schema else pl.lit(None, pl.String),
        is_one_gpu=pl.col("num_gpus") == 1 if "num_gpus" in rows.schema else pl.lit(False),
        settings=pl.col("settings") if "settings" in rows.schema else pl.repeat(maps.EMPTY, pl.len()),
    )
    found = per_distinct(ids, _facts)
    filled = [
        rows[name].fill_null(found[name]) if name in rows.schema and name != "settings" else found[name]
        for name in found.columns
    ]
    return rows.with_columns(filled)


def _without_known_values(rows: pl.DataFrame) -> pl.Series:
    """Identifiers less the values that columns hold. Few distinct ones remain to be parsed."""
    known: dict[str, str] = {}
    for key, name in _KEYS_OF_COLUMNS.items():
        if name in rows.schema and not (rows[name].is_null() & rows["identifier"].is_not_null()).all():
            known |= {f"{key}.{value}": f"{key}." for value in rows[name].drop_nulls().unique()}
    # The longest first, so that `llama3-8b` does not leave the `-instruct` of another model behind.
    longest = sorted(known, key=len, reverse=True)
    shortened = pl.col("identifier").str.replace_many(
        longest, [known[each] for each in longest], leftmost=True
    )
    present = [name for name in _KEYS_OF_COLUMNS.values() if name in rows.schema]
    is_complete = pl.all_horizontal(pl.lit(True), *(pl.col(name).is_not_null() for name in present))
    return (
        rows.lazy().select(pl.when(is_complete).then(shortened).otherwise("identifier")).collect().to_series()
    )


def _facts(ids: pl.DataFrame) -> pl.DataFrame:
    columns = TABLES["runs"].columns
    rows = []
    for identifier, experiment, is_one_gpu, own in ids.iter_rows():
        facts = experiment_facts(experiment, bool(is_one_gpu)) if experiment else {}
        row: dict[str, object] = {}
        settings = {}
        for key, text in (facts | pairs(identifier or "")[1]).items():
            found = meaning("runs", key)
            if not text or maps.setting_value("", text) == "-1":
                continue
            if found is None:
                settings[key] = text
            elif (value := _typed(columns[found.column].type, text)) is not None:
                row[found.column] = value
        rows.append(row | {"settings": maps.encode(settings | json.loads(own))})
    names = dict.fromkeys(["settings", *(name for row in rows for name in row)])
    return pl.DataFrame(rows, {name: DTYPES[columns[name].type] for name in names})


def _typed(kind: str, text: str) -> object:
    if kind == "int":
        return int(float(text)) if re.fullmatch(r"[1-9]\d{0,8}(\.0+)?", text) else None
    return switch(text) if kind == "bool" else text if kind == "text" else None


def kernel_list(text: str) -> str | None:
    """One spelling for `fast_kernels`, which arrives as a Python list, a JSON list or an array."""
    items = re.findall(r"[\w.-]+", text)
    if not items or all(switch(item) is False or item.lower() == "none" for item in items):
        return None
    return str([item.capitalize() if switch(item) is not None else item for item in items])
