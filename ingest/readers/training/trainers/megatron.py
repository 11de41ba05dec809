"""Megatron-LM, Megatron-DeepSpeed and Megatron Bridge: `iteration 20/ 400 | consumed samples: ...`, after a header."""

import re
from collections.abc import Mapping

import polars as pl

from ingest.readers.training.trainer import NAME, NUMBER, Facts, Mark, Trainer, number, whole_number
from ingest.vocabulary.precision import quantized_dtype

_COUNTS = {
    "world_size": "_world_size",
    "seq_length": "seq_len",
    "micro_batch_size": "micro_batch_size",
    "global_batch_size": "global_batch_size",
    "tensor_model_parallel_size": "tp_size",
    "pipeline_model_parallel_size": "pp_size",
    "context_parallel_size": "cp_size",
    "ds_sequence_parallel_size": "_sequence_parts",
    "expert_model_parallel_size": "ep_size",
    "moe_expert_parallel_size": "_expert_parts",
    "virtual_pipeline_model_parallel_size": "vp_size",
    "expert_tensor_parallel_size": "etp_size",
}
_PRECISION = ("bf16", "fp16", "fp8", "fp8_e4m3", "fp8_hybrid", "fp8_recipe", "fp4", "fp4_recipe")
# These decide the speed too, but often follow from the model or its degrees. As settings they would prevent pairs.
_NOTED = (
    *("num_layers", "hidden_size", "sequence_parallel", "use_flash_attn", "use_distributed_optimizer"),
    *("overlap_grad_reduce", "overlap_param_gather", "tp_comm_overlap", "moe_token_dispatcher_type"),
)
_FSDP = ("use_megatron_fsdp", "use_custom_fsdp", "use_torch_fsdp2")
# What it calls FSDP's strategies, other than full sharding.
_STRATEGIES = {"optim_grads": "SHARD_GRAD_OP", "optim": "SHARD_OPTIMIZER", "no_shard": "NO_SHARD"}
_SWITCHES = {
    "optimizer_cpu_offload": ("offload_optimizer", "cpu"),
    "cpu_offloading": ("activation_offloading", "true"),
    "hybrid_context_parallel": ("hybrid_context_parallel", "true"),
}
_WORDS = {
    "wandb_exp_name": "run_name",
    "hf_model_id": "model",
    "recompute_granularity": "_recompute",
    "checkpoint_activations": "_checkpoints",
    **{name: f"_{name}" for name in (*_FSDP, *_SWITCHES, "data_parallel_sharding_strategy", "sft")},
    **{name: f"_{name}" for name in _PRECISION},
    **{name: f"extra.{name}" for name in _NOTED},
}
# Megatron-LM lists `name ..... value`. DeepSpeed's own list looks the same, but its `world_size` is data-parallel.
# Bridge prints YAML, and from 0.3 on a summary with the defaults in brackets. A line's prefix may end in a space.
_ARGUMENT = re.compile(
    r"^(?!.*:print\]).* (?P<dotted>\w+) \.{3,} (?P<value>.*?)\s*$"
    r"|(?:^|\S) {2,3}(?P<keyed>\w+): '?(?P<quoted>[^' ]+)'?(?:  \(Mcore default: .*)?\s*$"
)
_STEP = r"iteration[ =]+\d+/ *\d+ \| consumed[ _]samples[:=]"
_WORLD = r"using world size: (?P<num_gpus>\d+), data-parallel"
_BRIDGE = r"-{7} Task Configuration -{7}|Configuration Summary \(Non-Default Values vs Megatron Core\)"


def _field(name: str, opening: str = r"\| ") -> pl.Expr:
    # AMD's builds add the mean so far after a slash.
    return number(rf"{opening}(?:{name})[:=] *", r"(?:/[0-9.]+)? *\|")


def _argument(text: str) -> Mark | None:
    if not (match := _ARGUMENT.search(text)):
        return None
    name, value = match["dotted"] or match["keyed"], match["value"] or match["quoted"] or ""
    if name in _COUNTS:
        return Mark(None, {_COUNTS[name]: whole_number(value)})
    if name not in _WORDS or value.lower() in ("none", "null") or not re.fullmatch(NAME, value):
        return None
    return Mark(None, {_WORDS[name]: value.lower() if value in ("True", "False") else value})


def _dtype(facts: Facts) -> str | None:
    def is_on(name: str) -> bool:
        return bool(facts.get(f"_{name}", "false") != "false")

    # A recipe is always listed, and counts only if its format is set.
    if is_on("fp4"):
        return "fp4" if facts.get("_fp4_recipe") == "custom" else "nvfp4"
    if is_on("fp8") or is_on("fp8_e4m3") or is_on("fp8_hybrid"):
        return quantized_dtype("fp8_" + facts.get("_fp8_recipe", "").removeprefix("Fp8Recipe."))
    base = next((name for name in ("bf16", "fp16") if is_on(name)), None)
    return base or ("fp32" if "_bf16" in facts and "_fp16" in facts else None)


def _settle(facts: Facts) -> Facts:
    def above_one(name: str) -> int | None:
        return facts[name] if facts.get(name, 1) > 1 else None

    gpus = facts.get("num_gpus") or facts.get("_world_size")
    recompute = facts.get("_recompute", "full" if facts.get("_checkpoints") == "true" else None)
    fsdp = next((name for name in _FSDP if facts.get(f"_{name}") == "true"), None)
    # The strategy is always listed, and counts only under Megatron's own FSDP.
    strategy = facts.get("_data_parallel_sharding_strategy", "") if fsdp in _FSDP[:2] else ""
    return facts | {
        **{
            f"settings.{key}": value
            for name, (key, value) in _SWITCHES.items()
            if facts.get(f"_{name}") == "true"
        },
        "settings.fsdp": fsdp and "true",
        "settings.fsdp_sharding_strategy": _STRATEGIES.get(strategy),
        # Its samples are then padded to `seq_length`, where those of pretraining are full.
        "method": "lora" if "_adapter" in facts else "full" if facts.get("_sft") == "true" else None,
        "dtype": _dtype(facts),
        "num_gpus": gpus,
        "cp_size": above_one("_sequence_parts") or facts.get("cp_size"),
        "ep_size": above_one("_expert_parts") or facts.get("ep_size"),
        # Bridge names no GPU count, which then follows from the batch.
        "grad_accum": None if gpus else whole_number(facts.get("_passes")),
        "settings.gradient_checkpointing": "true" if recompute == "full" else recompute,
    }


def _first_step(text: str) -> Facts:
    def figure(name: str) -> float:
        # Argonne's fork writes `consumed_samples=`.
        match = re.search(rf"\| {name.replace(' ', '[ _]')}[:=] *({NUMBER}) \|", text)
        return float(match[1]) if match else 0.0

    # From 0.16 on, whose stamps have microseconds, the first step is logged without resetting the timer.
    facts: Facts = {"warmup_records": 2} if re.search(r":\d\d\.\d{6}\] iteration ", text) else {}
    if re.search("curriculum[ _]seqlen", text):
        return facts
    # Megatron-DeepSpeed's lines say enough for an excerpt without its header.
    samples, seconds = figure("consumed samples"), figure(r"elapsed time per iteration \(?ms\)?") / 1000
    length = whole_number(figure("actual seqlen") or (samples and figure("consumed tokens") / samples))
    gpu_tokens = figure(r"tokens per gpu per second \(?tgs\)?") * seconds
    gpus = figure("global batch size") * (length or 0) / gpu_tokens if gpu_tokens > 0 else 0
    return facts | {"seq_len": length, "num_gpus": whole_number(round(gpus, 1))}


def _completed(facts: Facts) -> Mapping[str, pl.Expr]:
    """A curriculum begins with samples that are shorter than the run's length."""
    return {"is_warmup": pl.col("_length") < pl.lit(facts.get("seq_len"), pl.Float64)}


TRAINER = Trainer(
    name="megatron",
    literals=(
        "| consumed samples:",
        "| consumed_samples=",
        "using world size: ",
        "- Task Configuration -",
        "Values vs Megatron Core",
        "batches to constant ",
        "loaded checkpoint from",
        "checkpoint from iteration",
        "checkpoint at iteration",
        "[after training is done]",
        "bridge.peft.lora.LoRA",
        *(form for name in (*_COUNTS, *_WORDS) for form in (f" {name} ...", f"  {name}: ")),
    ),
    evidence=rf"{_STEP}|using world size: \d+, data-parallel|{_BRIDGE}",
    evidence_literals=(
        *("| consumed samples:", "| consumed_samples=", "using world size: "),
        *("- Task Configuration -", "Values vs Megatron Core"),
    ),
    step=_STEP,
    fields={
        "progress": number("iteration[ =]+", "/"),
        "logged_seconds": pl.coalesce(
            (_field(r"elapsed time per iteration \(ms\)|elapsed_time_per_iteration_ms") / 1000).round(9),
            _field(r"elapsed time per iteration \(s\)"),
        ),
        "logged_tflops": _field(r"GPU \(TFLOP/s/GPU\)|\| TFLOPs", opening=""),
        "logged_batch": _field("global[ _]batch[ _]size"),
        "logged_memory_gib": _field(r"memory\(GiB\)"),
        "logged_loss": _field("lm[ _-]loss"),
        "nan_steps": _field("nan[ _]iterations", opening=""),
        "_length": _field("curriculum[ _]seqlen"),
    },
    whole=r"nan[ _]iterations[:=] *\d+ \|",
    piece=r"^[^\[\]]*\|[^\[\]]*$",
    marks={
        rf"{_WORLD}(?:.*?context-parallel size: (?P<cp_size>\d+))?(?:.*?tensor-model-parallel size: (?P<tp_size>\d+))?"
        r"(?:.*? pipeline-model-parallel size: (?P<pp_size>\d+))?": "start",
        _BRIDGE: "start",
        r"_target_: megatron\.bridge\.peft\.lora\.(?P<_adapter>LoRA)": None,
        r"setting number of micro-?batches to constant (?P<_passes>\d+)": None,
        r"successfully loaded checkpoint from .* at iteration +(?P<step>[1-9]\d*)": "restore",
        r"successfully saved (?:local )?checkpoint (?:at|from) iteration +(?P<step>\d+)": "checkpoint",
        r"\[after training is done\]": "finish",
    },
    read_line=_argument,
    settle=_settle,
    first_step_facts=_first_step,
    completed=_completed,
)
