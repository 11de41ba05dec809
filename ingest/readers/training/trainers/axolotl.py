"""Axolotl, a wrapper of Transformers' Trainer: its YAML config, and the same as it prints it in JSON."""

from ingest.readers.training.lookups import Record, is_on
from ingest.readers.training.trainer import Facts, Trainer
from ingest.vocabulary.config_keys import facts_of

_NAMES = {
    "base_model": "model",
    "adapter": "method",
    "micro_batch_size": "micro_batch_size",
    "sequence_len": "seq_len",
    "tensor_parallel_size": "tp_size",
    "context_parallel_size": "cp_size",
    "sequence_parallel_degree": "cp_size",
    "world_size": "num_gpus",
    "lora_r": "settings.r",
    "optimizer": "settings.optimizer",
    "sample_packing": "settings.packing",
    "rl": "settings.stage",
    "peft_use_dora": "settings.use_dora",
    "flash_attention": "settings.flash_attention",
}
_PRINTED = (*_NAMES, "output_dir", "gradient_accumulation_steps", "gradient_checkpointing", "logging_steps")
_PRINTED += ("bf16", "fp16", "fp8", "load_in_4bit", "load_in_8bit")


def _read_config(config: Record) -> Facts:
    has_adapter = is_on(config.get("adapter"))
    facts = facts_of({key: value for key, value in config.items() if has_adapter or key != "lora_r"}, _NAMES)
    if not has_adapter:
        facts["method"] = "pretrain" if is_on(config.get("pretraining_dataset")) else "full"
    if bits := next((bits for bits in (4, 8) if is_on(config.get(f"load_in_{bits}bit"))), None):
        facts["settings.quantization_bits"] = bits
    return facts


def _settle(facts: Facts) -> Facts:
    printed = {key: facts[f"_{key}"] for key in _PRINTED if f"_{key}" in facts}
    return facts | _read_config(printed) if "base_model" in printed else facts


TRAINER = Trainer(
    name="axolotl",
    wraps="transformers",
    literals=("[axolotl.", *(f'  "{key}": ' for key in _PRINTED)),
    evidence=r"\[axolotl\.\S+\].* (?:config:|Starting trainer\.\.\.)",
    evidence_literals=("] config:", "Starting trainer..."),
    marks={
        r"\[axolotl\.\S+\].* Starting trainer\.\.\.": "start",
        r"\[axolotl\.\S+\].* Using (?P<is_resumed>Auto-resume) functionality": None,
        r"\[axolotl\.\S+\].* Saving (?:pre-)?trained model to (?P<output_dir>\S+?)\.?\s*$": None,
        **{rf'^  "{key}": "?(?P<_{key}>[^",{{\[]+)"?,?$': None for key in _PRINTED},
    },
    settle=_settle,
    config_keys=(("base_model", "micro_batch_size"), ("base_model", "sequence_len")),
    read_config=_read_config,
)
