"""Hugging Face Trainer on the console: a Python dict for each logged step, and one for the whole run."""

import json
import re

import polars as pl

from ingest.readers.training.console.progress_bar import bar_fields, bar_step
from ingest.readers.training.statements.hf_history import (
    EVALUATION,
    MEMORY_KEYS,
    NAME,
    TOKEN_KEYS,
    counts_every_rank,
    summary,
)
from ingest.readers.training.trainer import NUMBER, TEXT, Facts, Mark, Trainer, number
from ingest.vocabulary.config_keys import facts_of, figure, model_name

_STEP = rf"\{{'loss': '?{NUMBER}.*'epoch': .*\}}"
_SUMMARY = r"\{'train_runtime': .*\}"
_IN_THE_LOOP = r'File ".*", line \d+, in (?:_inner_training_loop|_fast_inner_training_loop)'
# The dict has no step number. The progress bar, which is drawn again right after it, has.
_NEXT_BAR = pl.col("next_text").str.extract(r"^[^{|]*\d(%\|[^|]*\|[^\]\r]*)")
_COUNT = r"[\d,]+"
# At `log_level="info"` the model's config is printed. These keys decide the size of a dense model.
_SIZE_KEYS = (
    *(
        "model_type",
        "vocab_size",
        "hidden_size",
        "intermediate_size",
        "num_hidden_layers",
        "num_attention_heads",
    ),
    *("num_key_value_heads", "head_dim", "tie_word_embeddings", "sliding_window", "use_sliding_window"),
)
_OF_OTHER_MODELS = ("num_experts_per_tok", "kv_lora_rank", "mamba_d_state", "vision_config")
_CONFIG_LINE = re.compile(rf'(?:^|\S ?)  "({"|".join(_SIZE_KEYS + _OF_OTHER_MODELS)})": "?([\w-]*)')


def _value(key: str) -> pl.Expr:
    return number(f"'{key}': '?")


def _any_of(*keys: str) -> pl.Expr:
    return pl.coalesce(_value(key.replace("(", r"\(").replace(")", r"\)")) for key in keys)


def _tick(key: str, value: pl.Expr, otherwise: float) -> pl.Expr:
    """Version 5 quotes its floats, and prints four digits of each."""
    return (
        pl.when(TEXT.str.contains(f"'{key}': '")).then(10 ** (value.log10().floor() - 3)).otherwise(otherwise)
    )


def _numbers(text: str) -> dict[str, str]:
    return dict(re.findall(rf"'([\w/]+)': '?({NUMBER})", text))


def _read_line(text: str) -> Mark | None:
    if match := _CONFIG_LINE.search(text):
        return Mark(None, {f"_config.{match[1]}": match[2] or "true"})
    # `log_metrics` prints the operations in units of 2**30.
    if match := re.search(r"total_flos += +(\d{1,18})GF|wandb: +(?:train/)?total_flos (\S+)\s*$", text):
        return Mark("afterword", {"total_flos": float(match[1]) * 2**30 if match[1] else figure(match[2])})
    match = re.search(_SUMMARY, text)
    if not (facts := summary(_numbers(match[0])) if match else {}):
        return None
    # A notebook shows what `train` returns.
    if last := re.search(r"TrainOutput\(global_step=(\d{1,9})", text):
        facts |= dict.fromkeys(("last_step", "total_steps_run"), int(last[1]))
    return Mark("finish", facts)


def _settle(facts: Facts) -> Facts:
    stated, adjusted = facts.get("micro_batch_size"), int(facts.get("_adjusted", "0").replace(",", "") or 0)
    # The batch is adjusted up for DataParallel, which spreads it over GPUs, and down by `auto_find_batch_size`.
    if stated and 0 < adjusted < stated:
        facts["micro_batch_size"] = facts["replica_batch"] = adjusted
    examples, epochs = (int(facts.get(name, "0").replace(",", "") or 0) for name in ("_examples", "_epochs"))
    if examples and epochs and (batch := facts.get("global_batch_size")):
        planned, each = facts.get("planned_steps", 0), examples / batch
        # Under GRPO or packing, the examples are not what the batch counts.
        if not planned or (epochs - 1) * (each - 1) < planned <= epochs * (each + 1):
            facts.setdefault(
                "steps_per_epoch", planned / epochs if abs(planned / epochs - each) < 1 else each
            )
    facts.setdefault("model", model_name(facts.get("_model", "")) or model_name(facts.get("_loaded", "")))
    facts.setdefault("dtype", facts.get("_dtype"))
    config = {name[8:]: value for name, value in facts.items() if name.startswith("_config.")}
    if "vision_config" in config:
        facts["extra.multimodal"] = True
    elif config and config.keys().isdisjoint(_OF_OTHER_MODELS):
        facts.setdefault("model_shape", facts_of(config).get("model_shape"))
    if "_width" in facts and not facts.get("model_shape"):
        facts["model_shape"] = json.dumps(
            {"vocab_size": int(facts["_vocabulary"]), "hidden_size": int(facts["_width"])}
        )
    return facts


_RUNTIME, _TOKENS, _BAR = _value("train_runtime"), _any_of(*TOKEN_KEYS), bar_fields(_NEXT_BAR)

TRAINER = Trainer(
    name=NAME,
    literals=(
        *("{'loss': ", "{'train_runtime': ", "***** Running training", "Num examples = ", "Num Epochs = "),
        *("Instantaneous batch size", "batch size has been adjusted", "Total train batch size"),
        *("Gradient Accumulation steps", "Total optimization steps", "Num update steps per epoch"),
        *("training from checkpoint with", "Continuing training from global", "Saving model checkpoint"),
        *('"_name_or_path": ', "loading configuration file", "under default dtype"),
        *("inner_training_loop", "{'eval_", "total_flos ", "|| all params: ", "): Embedding("),
        *("Number of trainable parameters", '  "transformers_version": '),
        *(f'  "{key}": ' for key in _SIZE_KEYS + _OF_OTHER_MODELS),
    ),
    # The header's first line is no evidence: scripts with a loop of their own print it too.
    evidence=rf"{_STEP}|{_SUMMARY}|Instantaneous batch size per |{_IN_THE_LOOP}",
    evidence_literals=("{'loss': ", "{'train_runtime': ", "Instantaneous batch size", "inner_training_loop"),
    step=_STEP,
    fields={
        "progress": _value("epoch"),
        "step": pl.coalesce(_value("(?:global_)?step"), bar_step(_NEXT_BAR)),
        "logged_loss": _value("loss"),
        # The epoch is rounded, so it takes the rest to tell the next step from another node's print of this one.
        "values": TEXT.str.extract(r"(\{'loss': .*?'epoch': [^,}]*)"),
        "tokens_seen": _TOKENS,
        "token_tick": _tick("num_tokens", _TOKENS, 1),
        "elapsed_seconds": _RUNTIME,
        "bar_seconds": _BAR["elapsed_seconds"],
        "shown_seconds": _BAR["shown_seconds"],
        "clock_tick": pl.when(_RUNTIME.is_null()).then(1.0).otherwise(_tick("train_runtime", _RUNTIME, 1e-4)),
        # Liger's callback times each step.
        "logged_seconds": _value("step_time_sec"),
        "logged_memory_gib": pl.coalesce(_any_of(key) * factor for key, factor in MEMORY_KEYS.items()),
    },
    whole=rf"{_STEP}|{_SUMMARY}",
    marks={
        r"\*{5} Running training \*{5}": "start",
        rf"Num examples = (?P<_examples>{_COUNT})\s*$": None,
        rf"Num Epochs = (?P<_epochs>{_COUNT})\s*$": None,
        rf"Num update steps per epoch = (?P<steps_per_epoch>{_COUNT})": None,
        rf"Instantaneous batch size per device = (?P<micro_batch_size>{_COUNT})": None,
        rf"batch size has been adjusted to: (?P<_adjusted>{_COUNT})": None,
        rf"Total train batch size \(.*\) = (?P<global_batch_size>{_COUNT})": None,
        rf"Gradient Accumulation steps = (?P<grad_accum>{_COUNT})": None,
        rf"Total optimization steps = (?P<planned_steps>{_COUNT})": None,
        r"(?P<is_resumed>Resuming|Continuing) training from (?:.* )?global step (?P<step>\d+)": "restore",
        r"Saving model checkpoint to (?P<output_dir>.*)checkpoint-(?P<step>\d+)\s*$": "checkpoint",
        r"Saving model checkpoint to (?P<output_dir>\S+)\s*$": None,
        r'"_name_or_path": "(?P<_model>[^"]+)"': None,
        # A config is printed with the version that is running, not with the one that saved it.
        r'  "transformers_version": "(?P<framework_version>\d[\w.+]{0,30})"': None,
        r"loading configuration file (?:config\.json from cache at )?(?P<_loaded>\S+)[/\\]config\.json": None,
        # Weights of 32 bits say nothing, since they may be trained in mixed precision.
        r"ForCausalLM model under default dtype torch\.(?P<_dtype>b?float16)": None,
        # One before the training has no epoch.
        rf"{EVALUATION}(?:.*'(?P<_epoch>epoch)')?": "evaluated",
        rf"Number of trainable parameters = (?P<extra__trainable_parameters>{_COUNT})\s*$": None,
        rf"(?:trainable params: (?P<extra__trainable_parameters>{_COUNT}) )?"
        r"\|\| all params: (?P<num_parameters>[\d,]{7,17}) ": None,
        r"\((?:embed_tokens|wte|embed_in|word_embeddings)\): "
        r"Embedding\((?P<_vocabulary>\d{1,7}), (?P<_width>\d{1,6})": None,
        _IN_THE_LOOP: "crash_in_training",
    },
    read_line=_read_line,
    first_step_facts=lambda text: {"counts_every_rank": counts_every_rank(_numbers(text))},
    settle=_settle,
    logs_totals=True,
    has_bar=True,
)
