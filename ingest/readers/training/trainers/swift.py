"""ms-swift, a wrapper of Transformers' Trainer: its `args.json`, `logging.jsonl` and console lines."""

import re
from typing import Any

import polars as pl

from ingest.readers.training.lookups import Record, as_number, is_on
from ingest.readers.training.trainer import NUMBER, TEXT, Facts, Trainer, number
from ingest.vocabulary.config_keys import facts_of, whole_number

# Each release has one of these for the method.
_METHODS = ("tuner_type", "train_type", "sft_type")
_NAMES = {
    **dict.fromkeys(_METHODS, "method"),
    **dict.fromkeys(("model", "model_id_or_path"), "model"),
    **dict.fromkeys(("quant_bits", "quantization_bit"), "settings.quantization_bits"),
    "swift_version": "wrapper_version",
    "max_length": "seq_len",
    "batch_size": "micro_batch_size",
    "global_world_size": "num_gpus",
    "lora_rank": "settings.r",
    "rlhf_type": "settings.stage",
    "attn_impl": "settings.attn_implementation",
    "sequence_parallel_size": "cp_size",
    # Its default is `all-linear`, which the adapter's own config spells out.
    **dict.fromkeys(("target_modules", "lora_target_modules")),
}
_PLACE = "global_step/max_steps"
_UNITS = {"d": 86400, "h": 3600, "m": 60, "s": 1}


def _read_config(config: Record) -> Facts:
    method = next((config[key] for key in _METHODS if config.get(key)), None)
    unused = {"lora_rank", "use_dora"} if method and "lora" not in str(method) else set()
    unused |= (
        set() if is_on(config.get("quant_bits") or config.get("quantization_bit")) else {"quantization_bit"}
    )
    if "max_length" not in config:
        # These are the arguments that it hands to Trainer, after it has switched checkpointing on by itself.
        unused |= {"gradient_checkpointing"}
    if "rlhf_type" not in config:
        unused |= {"num_generations"}
    facts = facts_of({key: value for key, value in config.items() if key not in unused}, _NAMES)
    if is_on(config.get("packing")) and (length := whole_number(config.get("packing_length"))):
        facts["seq_len"] = length
    if config.get("device_map") in ("auto", "balanced", "balanced_low_0", "sequential"):
        release = [int(part) for part in re.findall(r"\d{1,9}", str(config.get("swift_version")))[:2]]
        facts["sums_memory"] = release < [4, 5]
        facts["problem"] = "device_map may spread each process over several GPUs, which no file counts"
    return facts


def _read_step(record: Record) -> dict[str, Any]:
    if "elapsed_time" not in record:
        # The closing line repeats the whole history.
        return {}
    step = dict(record) | {
        "step": as_number(str(record.get(_PLACE, record.get("global_step"))).partition("/")[0])
    }
    parts = re.findall(r"(\d+)([dhms])\b", str(record["elapsed_time"]))
    return step | {
        "elapsed_seconds": sum(int(count) * _UNITS[unit] for count, unit in parts),
        "clock_tick": 1,
    }


_STEP = rf"\{{'loss': '?{NUMBER}.*'{_PLACE}': '\d+/\d+'.*\}}"
_ELAPSED = TEXT.str.extract(r"'elapsed_time': '([^']+)'")
_PRINTED = (
    *_METHODS,
    *("model_id_or_path", "batch_size"),  # Of version 2.
    *("model", "max_length", "lora_rank", "quant_bits", "rlhf_type", "attn_impl", "packing", "bf16", "fp16"),
    *("per_device_train_batch_size", "gradient_accumulation_steps", "gradient_checkpointing"),
    *("packing_length", "sequence_parallel_size", "device_map"),
)
# It prints its arguments a line each, or in older releases all in one line.
_ARGUMENT = re.compile(rf"(?:^|[ (])({'|'.join(_PRINTED)})='?([^,']*)'?[,)]")


def _settle(facts: Facts) -> Facts:
    printed = dict(reversed(_ARGUMENT.findall(facts.get("_arguments", ""))))
    printed |= {key: facts[f"_{key}"] for key in _PRINTED if f"_{key}" in facts}
    return _read_config(printed) | facts


TRAINER = Trainer(
    name="ms-swift",
    wraps="transformers",
    literals=(f"'{_PLACE}': ", "[INFO:swift] ", *(f"{key}=" for key in _PRINTED)),
    evidence=rf"{_STEP}|\[INFO:swift\] args: (?:Sft|Train|RLHF|Pretrain)Arguments\(",
    evidence_literals=(f"'{_PLACE}': ", "[INFO:swift] args: "),
    step=_STEP,
    fields={
        "progress": number(f"'{_PLACE}': '"),
        "elapsed_seconds": pl.when(_ELAPSED.is_not_null()).then(
            pl.sum_horizontal(
                _ELAPSED.str.extract(rf"(\d+){unit}").cast(pl.Float64) * seconds
                for unit, seconds in _UNITS.items()
            )
        ),
        "clock_tick": pl.lit(1.0),
        "step": number(f"'{_PLACE}': '"),
    },
    whole=_STEP,
    marks={
        r"swift\] args: (?:Sft|Train|RLHF|Pretrain)Arguments\((?P<_arguments>.*)": "start",
        r"swift\] rank: .* world_size: (?P<num_gpus>\d+), local": None,
        r"swift\] swift\.__version__: (?P<wrapper_version>\d[\w.+]*)": None,
        r"swift\] The logging file will be saved in: (?P<output_dir>.+)[/\\]logging\.jsonl": None,
        r"swift\] Saving model checkpoint to .*checkpoint-(?P<step>\d+)\s*$": "checkpoint",
        **{rf"^{key}=(?P<_{key}>[^,]*),$": None for key in _PRINTED},
    },
    settle=_settle,
    config_keys=tuple((key, "output_dir") for key in _METHODS),
    read_config=_read_config,
    saved_configs=("args.json", "sft_args.json"),
    step_key=_PLACE,
    read_step=_read_step,
)
