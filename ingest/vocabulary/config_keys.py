"""What the keys of a trainer's config say about its run: a column, a setting, an extra, or nothing."""

import ast
import json
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

from ingest.errors import SourceError
from ingest.vocabulary.model_shape import shape_of

# By name: a column of `trainer_logs`, `settings.NAME`, `extra.NAME`, or a helper that starts with `_`.
Facts = dict[str, Any]

_SETTINGS = (
    "packing padding_free use_liger_kernel torch_compile activation_offloading attn_implementation r "
    "target_modules modules_to_save use_dora learning_rate num_generations max_completion_length use_vllm"
)
# Our name, and the keys of Transformers, TRL, PEFT and DeepSpeed that mean it.
_KEYS = {
    "model": "base_model_name_or_path model_name_or_path _name_or_path",
    "method": "peft_type",
    "framework_version": "transformers_version",
    "run_name": "run_name",
    "output_dir": "output_dir",
    "resumed_dir": "resume_from_checkpoint",
    "micro_batch_size": "per_device_train_batch_size",
    "grad_accum": "gradient_accumulation_steps",
    "seq_len": "max_seq_length",
    "num_replicas": "world_size",
    "tp_size": "tp_size parallelism_config.tp_size tensor_parallel.autotp_size",
    "planned_steps": "max_steps",
    "num_parameters": "model/num_parameters",
    "_ring_size": "parallelism_config.cp_size",
    "_ulysses_size": "parallelism_config.sp_size",
    "_weights_dtype": "dtype torch_dtype model_init_kwargs.dtype model_init_kwargs.torch_dtype",
    "settings.gradient_checkpointing": (
        "gradient_checkpointing activation_checkpointing fsdp_config.activation_checkpointing"
    ),
    "settings.optimizer": "optim",
    "settings.zero_stage": "zero_optimization.stage",
    "settings.offload_optimizer": "zero_optimization.offload_optimizer.device",
    "settings.offload_param": "zero_optimization.offload_param.device",
    "settings.quantization_bits": "quantization_config.bits",
    "settings.use_liger_kernel": "use_liger",
    "settings.packing": "sample_packing",
    "settings.attn_implementation": "model_init_kwargs.attn_implementation",
}
_NAMES = {name: f"settings.{name}" for name in _SETTINGS.split()} | {
    key: name for name, keys in _KEYS.items() for key in keys.split()
}
_NAMES_OF_FSDP = ("reshard_after_forward", "sharding_strategy", "cpu_offload", "offload_params")
# Those that are not the default, `full_shard`.
_STRATEGIES = ("shard_grad_op", "hybrid_shard", "hybrid_shard_zero2", "no_shard")
# The default of generated text, which the config of every model had until Transformers 5.
_GENERATED_LENGTH = 20
_COUNT = re.compile(r"\w+_size|num_\w+|seq_len|grad_accum|\w+_steps|node_gpus|ranks_seen")
# Whole configs inside another.
_INNER = re.compile(r"^(?:peft_config\.\w+|deepspeed|hf_deepspeed_config\.config)\.")
# `max_length` is the length of TRL's samples, but in a model's config that of generated text.
_OF_TRL = ("dataset_num_proc", "dataset_text_field", "packing")
# A key that only the config of one of TRL's trainers has. The first that is there counts.
_STAGES = {
    "num_generations": "grpo",
    "desirable_weight": "kto",
    "cpo_alpha": "cpo",
    "precompute_ref_log_probs": "dpo",
    "center_rewards_coefficient": "reward",
}
# These name a place, a person or a secret, even if their value is one word.
_PRIVATE = re.compile(
    r"(?i)(?:^|\.)_|secret|passw|credential|(?:^|[._])(?:token|key|auth|dir|path|file|folder|ur[il]|host|addr|"
    r"address|port|user|username|email|entity|organization|project|name|id|prompt|system)$"
    r"|rank$(?<!lora_rank)|id2label|label2id"
)
_WORD = re.compile(r"(?![\w+-]*\d[A-Za-z]+\d[A-Za-z]+\d)[A-Za-z][\w+-]{0,31}")
_NUMBER = re.compile(r"-?\d{1,15}(?:\.\d*)?(?:[eE][-+]?\d{1,3})?")
# Of an adapter's config, as Python prints it.
_ARGUMENT = re.compile(r"[( ](\w+)=(?:<[\w.]+: '(\w*)'>|(\{[^{}]*\}|\[[^][]*\]|[^,()]*))")
_SPELT = {"true": True, "false": False, "None": None, "null": None, "": None}
_MOST_KEYS, _DEEPEST = 2000, 5


def facts_of(config: Mapping[str, Any], names: Mapping[str, str | None] | None = None) -> Facts:
    """`names` gives our name for more keys, or None for one to drop. Nested keys are joined by dots."""
    flat = dict(islice(_flattened(config, "", 0), _MOST_KEYS))
    known = {**_NAMES, **names} if names else _NAMES
    facts: Facts = {}
    for key, value in flat.items():
        if key not in known:
            if _is_kept(key) and _is_plain(value):
                facts[f"extra.{key}"] = value
        elif (name := known[key]) and (value := _value_of(name, value)) is not None:
            # Of two keys for one switch, one that is on counts.
            facts[name] = facts.get(name) or value
    return {name: value for name, value in _combined(flat, facts).items() if value is not None} | facts


def _combined(flat: Facts, facts: Facts) -> Facts:
    """What takes several keys to say."""
    mixed = next((dtype for dtype in ("bf16", "fp16") if flat.get(dtype) is True), None)
    weights = facts.pop("_weights_dtype", None)
    if not isinstance(weights, str) or "float" not in weights:
        weights = None
    bits = (n for n in (4, 8) if flat.get(f"quantization_config.load_in_{n}bit") is True)
    if facts.get("run_name") == facts.get("output_dir"):
        # Older versions name a run after its folder's path.
        facts.pop("run_name", None)
    length = whole_number(facts.pop("extra.max_length", None))
    length = None if length == _GENERATED_LENGTH else length
    is_by_step = flat.get("logging_strategy", "steps") == "steps"
    ring, ulysses = facts.pop("_ring_size", None), facts.pop("_ulysses_size", None) or 1
    return _sharding(flat, facts) | {
        "dtype": "fp8" if flat.get("fp8") is True else mixed or weights,
        "seq_len" if any(key in flat for key in _OF_TRL) else "max_length": length,
        "cp_size": (ring or 1) * ulysses if ulysses > 1 else ring,
        "settings.sequence_parallel": "ulysses" if ulysses > 1 else None,
        "has_step_limit": bool(facts.get("planned_steps")) or None,
        "logging_steps": whole_number(flat.get("logging_steps")) if is_by_step else None,
        "settings.stage": next((stage for key, stage in _STAGES.items() if key in flat), None),
        "settings.quantization_bits": next(bits, None),
        "settings.deepspeed": True if flat.get("deepspeed") or "settings.zero_stage" in facts else None,
        "model_shape": _shape(flat),
    }


def _sharding(flat: Facts, facts: Facts) -> Facts:
    """Transformers 4 lists FSDP's options in `fsdp`. Version 5 and Axolotl keep them in `fsdp_config`."""
    facts.pop("extra.fsdp", None)
    options = {}
    for name in _NAMES_OF_FSDP:
        for key in (f"fsdp_config.{name}", f"fsdp_config.fsdp_{name}"):
            facts.pop(f"extra.{key}", None)
            if flat.get(key) is not None:
                options[name] = flat[key]
    # Axolotl needs no `fsdp`, and MLflow's file store gives each key alone.
    if not (flat.get("fsdp") or (options and "fsdp" not in flat) or (options and flat.get("fsdp_version"))):
        return {}
    reshards = options.get("sharding_strategy", options.get("reshard_after_forward"))
    words = re.findall(
        r"\w+", f"{flat.get('fsdp')} {'shard_grad_op' if reshards is False else reshards}".lower()
    )
    strategy = next((word for word in words if word in _STRATEGIES), None)
    is_offloaded = "offload" in words or options.get("cpu_offload") or options.get("offload_params")
    return {
        "settings.fsdp": True,
        "settings.fsdp_sharding_strategy": strategy and strategy.upper(),
        "settings.offload_param": "cpu" if is_offloaded else None,
    }


def _shape(flat: Facts) -> str | None:
    if "model_type" in flat and "vocab_size" in flat:
        with suppress(SourceError):
            return json.dumps(shape) if (shape := shape_of(flat)) else None
    return None


def _flattened(config: Mapping[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for key, written in config.items():
        name = _INNER.sub("", f"{prefix}{key}") if prefix else str(key)
        value = _parsed(written) if isinstance(written, str) and name not in _TEXTS else written
        if not isinstance(value, dict):
            yield name, value
        elif depth < _DEEPEST:
            yield name, bool(value) if name == "deepspeed" else None
            yield from _flattened(value, f"{name}.", depth + 1)


_TEXTS = ("run_name", "output_dir", "transformers_version")


def _parsed(text: str) -> Any:
    """A value that a tracker stored as text."""
    if text in _SPELT or text in ("True", "False"):
        return _SPELT[text if text in _SPELT else text.lower()]
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("-").isdigit() else float(text)
    if re.match(r"\w+Config\(.*peft_type=", text):
        return {
            key: _parsed(member or value.strip("'"))
            for key, member, value in _ARGUMENT.findall(text[:20_000])
        }
    if text[0] in "[{" and len(text) < 20_000:
        # An enumeration is printed as <PeftType.LORA: 'LORA'>.
        for parse in (
            json.loads,
            lambda printed: ast.literal_eval(re.sub(r"<[\w.]+: ('\w*')>", r"\1", printed)),
        ):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return parse(text)
    return text


@lru_cache(maxsize=4096)
def _is_kept(key: str) -> bool:
    return bool(re.fullmatch(r"\w{1,60}(\.\w{1,60})?", key)) and not _PRIVATE.search(key)


def _is_plain(value: object) -> bool:
    if type(value) is bool:
        return True
    if isinstance(value, str):
        return bool(_WORD.fullmatch(value))
    return isinstance(value, int | float) and abs(value) < 1e15


def _value_of(name: str, value: Any) -> Any:
    if value is None:
        return None
    if name.startswith("settings."):
        return _setting(name, value)
    if _COUNT.fullmatch(name):
        return whole_number(value)
    if not isinstance(value, str):
        return value if name.startswith(("_", "extra.", "is_")) and _is_plain(value) else None
    if name == "method":
        return value.removeprefix("PeftType.").lower().replace("_", "-")
    return model_name(value) if name == "model" else value


def _setting(name: str, value: Any) -> Any:
    if isinstance(value, list | tuple | set | frozenset):
        value = ",".join(sorted(word for word in value if isinstance(word, str)))
    if not isinstance(value, str):
        return value if _is_plain(value) else None
    if name == "settings.optimizer":
        value = value.rpartition(".")[2].lower()
    is_off = value == "none" and name.startswith("settings.offload")
    return value if re.fullmatch(r"[\w., +-]{1,200}", value) and not is_off else None


def model_name(path: str) -> str | None:
    """A model's name on the Hub, or the last part of its path. A checkpoint's path names no model.

    >>> model_name("/data/models/Qwen3-8B"), model_name("out/checkpoint-500")
    ('Qwen3-8B', None)
    """
    if cached := re.search(r"models--([^/\\]+)", path):
        return cached[1].replace("--", "/")
    parts = [part for part in re.split(r"[/\\]", path.strip()) if part]
    is_on_the_hub = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", path) and not re.fullmatch(_FOLDERS, parts[0])
    if not parts or not re.fullmatch(r"\w[\w.+ -]{0,99}", parts[-1]) or re.fullmatch(_NO_MODEL, parts[-1]):
        return None
    # ModelScope's cache writes a point as three underscores.
    return path if is_on_the_hub else parts[-1].replace("___", ".")


_FOLDERS = r"(?i)models?|checkpoints?|ckpts?|outputs?|saves|weights|pretrained(_models?)?|data"
_NO_MODEL = rf"{_FOLDERS}|checkpoint-\w+|final(_checkpoint|_model)?|none|[0-9a-f]{{40}}|\d+"


def whole_number(value: object) -> int | None:
    """A count, from text or a number. None for anything else."""
    if value is None or type(value) is int:
        return value if value is not None and 0 <= value < 2**53 else None
    try:
        number = float(str(value))
    except ValueError:
        return None
    return int(number) if 0 <= number < 2**53 and number.is_integer() else None


def figure(value: object) -> float | None:
    """A finite number above 0, from text or a number. Trainers write 0 for what they did not count."""
    if value is None:
        return None
    try:
        parsed = float(value if type(value) is float or type(value) is int else str(value))
    except (ValueError, OverflowError):
        return None
    return parsed if 0 < parsed < math.inf else None
