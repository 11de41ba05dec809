"""LLaMA-Factory, a wrapper of Transformers' Trainer: its YAML config, `trainer_log.jsonl` and console lines."""

import re
from typing import Any

from ingest.readers.training.lookups import Record, is_on, renamed
from ingest.readers.training.trainer import Facts, Trainer
from ingest.vocabulary.config_keys import facts_of

_NAMES = {
    "model_name_or_path": "model",
    "finetuning_type": "method",
    "cutoff_len": "seq_len",
    "lora_rank": "settings.r",
    "additional_target": "settings.modules_to_save",
    "quantization_bit": "settings.quantization_bits",
    "enable_liger_kernel": "settings.use_liger_kernel",
    **{
        name: f"settings.{name}"
        for name in ("stage", "neat_packing", "use_unsloth", "use_galore", "use_badam")
    },
    **dict.fromkeys(("dataset", "eval_dataset", "disable_gradient_checkpointing")),
}
# It sends its own arguments to W&B under these.
_SECTIONS = ("model_args", "data_args", "finetuning_args")


def _read_config(config: Record) -> Facts:
    sections = (config[name] for name in _SECTIONS if isinstance(config.get(name), dict))
    own = {key: value for section in sections for key, value in section.items()}
    flat = {key: value for key, value in config.items() if key not in (*_SECTIONS, "generating_args")} | own
    flat = {key: value for key, value in flat.items() if (key, value) != ("stage", "sft")}
    if flat.setdefault("finetuning_type", "lora") == "lora":
        flat.setdefault("lora_rank", 8)
    else:
        flat.pop("lora_rank", None)
    # It switches the model's checkpointing on by default, whatever Trainer's argument says.
    flat["gradient_checkpointing"] = not is_on(flat.get("disable_gradient_checkpointing"))
    if is_on(flat.get("neat_packing")) or (flat.get("packing") is None and flat.get("stage") == "pt"):
        flat["packing"] = True
    return facts_of(flat, _NAMES) | ({"dtype": "bf16"} if is_on(flat.get("pure_bf16")) else {})


def _read_step(record: Record) -> dict[str, Any]:
    names = {
        "current_steps": "step",
        "loss": "loss",
        "epoch": "epoch",
        "total_tokens": "num_input_tokens_seen",
    }
    step = renamed(record, names | {"vram_reserved": "logged_memory_gib", "eval_loss": "eval_loss"})
    if time := re.fullmatch(r"(?:(\d+) days?, )?(\d+):(\d\d):(\d\d)", str(record.get("elapsed_time"))):
        days, hours, minutes, seconds = (int(part or 0) for part in time.groups())
        step |= {"elapsed_seconds": ((days * 24 + hours) * 60 + minutes) * 60 + seconds, "clock_tick": 1}
    return step


def _is_last(record: Record) -> bool:
    """Trainer's summary, which has an epoch and no loss. Lines of a prediction have neither."""
    return record.get("epoch") is not None and all(record.get(key) is None for key in ("loss", "eval_loss"))


def _settle(facts: Facts) -> Facts:
    method = facts.get("_finetuning", "").lower()
    said = {
        "method": "lora" if method == "dora" else method,
        "settings.use_dora": method == "dora" or None,
        "settings.gradient_checkpointing": facts.get("_checkpointing") and True,
        "settings.use_liger_kernel": facts.get("_liger") and True,
    }
    return facts | {name: value for name, value in said.items() if value}


TRAINER = Trainer(
    name="llamafactory",
    wraps="transformers",
    literals=(
        "Fine-tuning method: ",
        "compute dtype: ",
        "Gradient checkpointing enabled.",
        "Quantizing model to ",
        "Liger kernel has been applied",
    ),
    evidence=r"Fine-tuning method: (?:Full|Freeze|LoRA|DoRA|OFT)|llamafactory\.hparams.*Process rank: ",
    evidence_literals=("Fine-tuning method: ", "llamafactory.hparams"),
    marks={
        r"Fine-tuning method: (?P<_finetuning>\w+)": None,
        r"Process rank: \d+, (?:world size: (?P<num_gpus>\d+), )?.*compute dtype: (?:torch\.(?P<dtype>\w+))?": None,
        r"(?P<_checkpointing>Gradient checkpointing enabled)": None,
        r"Quantizing model to (?P<settings__quantization_bits>\d) bit": None,
        r"(?P<_liger>Liger kernel has been applied)": None,
    },
    settle=_settle,
    config_keys=(
        ("model_name_or_path", "finetuning_type"),
        ("model_name_or_path", "cutoff_len", "template"),
        ("finetuning_args", "data_args"),
    ),
    read_config=_read_config,
    saved_configs=("training_args.yaml",),
    step_key="current_steps",
    read_step=_read_step,
    is_last=_is_last,
)
