"""torchtune: its YAML config, the config and progress bar on its console, and the lines of its `DiskLogger`."""

import re

import polars as pl

from ingest.readers.training.console.progress_bar import bar_fields
from ingest.readers.training.lookups import Record, found, renamed
from ingest.readers.training.trainer import Facts, Mark, Trainer, number
from ingest.vocabulary.config_keys import facts_of, figure

_MODEL = "checkpointer.checkpoint_dir"
_NAMES = {
    _MODEL: "model",
    "output_dir": "output_dir",
    "batch_size": "micro_batch_size",
    "gradient_accumulation_steps": "grad_accum",
    "tokenizer.max_seq_len": "seq_len",
    "dtype": "dtype",
    "tensor_parallel_dim": "tp_size",
    "context_parallel_dim": "cp_size",
    "data_parallel_shard_dim": "_shards",
    "enable_fp8_training": "_fp8",
    "dataset.train_on_input": "extra.train_on_input",
    "dataset.packed": "settings.packing",
    "model.lora_rank": "settings.r",
    "model.use_dora": "settings.use_dora",
    "compile": "settings.torch_compile",
    "enable_activation_checkpointing": "settings.gradient_checkpointing",
    "enable_activation_offloading": "settings.activation_offloading",
    "optimizer_in_bwd": "settings.optimizer_in_bwd",
    "fsdp_cpu_offload": "settings.offload_param",
}


def _read_config(config: Record) -> Facts:
    values = {path: found(config, path) for path in _NAMES}
    # Meta's own form of a model lies in a folder inside the model's.
    values[_MODEL] = re.sub(r"/original/?$", "", str(values[_MODEL]))
    facts = facts_of(values, _NAMES)
    if facts.pop("_shards", None):
        # The releases with these keys count a token once, however many GPUs share it.
        facts.setdefault("cp_size", 1)
    if facts.pop("_fp8", None):
        facts["dtype"] = "fp8"
    if builder := found(config, "model._component_"):
        adapter = re.search(r"\.(q?lora)_\w+$", str(builder))
        facts["method"] = adapter[1] if adapter else "lora" if "settings.r" in facts else "full"
    # These data sets mask nothing by default.
    if re.search("alpaca|text_completion|cnn_dailymail|wikitext", str(found(config, "dataset._component_"))):
        facts.setdefault("extra.train_on_input", True)
    if optimizer := found(config, "optimizer._component_"):
        facts |= facts_of({"optim": str(optimizer).rpartition(".")[2].lower()})
    return facts


def _read_step(record: Record) -> dict[str, float]:
    names = {"step": "step", "global_step": "step", "wall_time": "wall_time", "loss": "logged_loss"}
    measures = {
        "tokens_per_second_per_gpu": "logged_device_rate",
        "peak_memory_reserved": "logged_memory_gib",
    }
    return renamed(record, names | measures)


# The console prints the config as YAML, of which each line is read alone.
_PRINTED = {
    **{path: rf"^{path}" for path in _NAMES if "." not in path},
    **{path: rf"^  {path.partition('.')[2]}" for path in _NAMES if "." in path},
}
_LOGGED = r"Step \d+ \| .*tokens_per_second_per_gpu:"
_BAR = r"\d+\|\d+\|Loss: \S+: +\d+%\|"


def _helper(path: str) -> str:
    return "_" + path.replace(".", "__")


def _read_line(text: str) -> Mark | None:
    """W&B's closing summary. Its rate is that of the last step alone."""
    match = re.search(r"wandb: +peak_memory_reserved (\S+)\s*$", text)
    return Mark("afterword", {"peak_memory_gib": figure(match[1])}) if match else None


def _settle(facts: Facts) -> Facts:
    config = {
        path: facts.get(f"_{path}")
        for path in (*_NAMES, *(f"{part}._component_" for part in ("model", "optimizer", "dataset")))
    }
    said = _read_config(config)
    return facts | said | ({"num_gpus": 1} if "_single" in facts else {})


TRAINER = Trainer(
    name="torchtune",
    literals=(
        "|Loss: ",
        "tokens_per_second_per_gpu:",
        " with resolved config:",
        "_component_: ",
        "resume_from_checkpoint: true",
        "Saving final epoch checkpoint.",
        " peak_memory_reserved ",
        *(f"{path.rpartition('.')[2]}: " for path in _NAMES),
    ),
    evidence=rf"{_BAR}|{_LOGGED}|Running \w+Recipe\w* with resolved config:",
    evidence_literals=("|Loss: ", "tokens_per_second_per_gpu:", " with resolved config:"),
    step=f"{_BAR}|{_LOGGED}",
    fields={
        "progress": pl.coalesce(number(r"\d\|", r"\|Loss"), number("Step ", r" \|")),
        "logged_loss": number(r"\|(?:Loss: | loss:)"),
        # A step is drawn more than once, the first time when it ends.
        "values": pl.lit(""),
        "logged_device_rate": number("tokens_per_second_per_gpu:"),
        "logged_memory_gib": number("peak_memory_reserved:"),
        **bar_fields(),
    },
    whole=rf"{_BAR}.*\]|{_LOGGED}.* $",
    marks={
        r"Running \w+?(?P<_single>SingleDevice)? with resolved config:": "start",
        **{rf"{start}: (?!null)(?P<{_helper(path)}>\S+)\s*$": None for path, start in _PRINTED.items()},
        r"^  _component_: (?P<_model___component_>torchtune\.models\.(?!.*(?:tokenizer|transform|plan))\S+)": None,
        r"^  _component_: (?P<_optimizer___component_>\S*\.optim\.\S+)": None,
        r"^  _component_: (?P<_dataset___component_>torchtune\.datasets\.\S+)": None,
        r"^resume_from_checkpoint: (?P<is_resumed>true)": None,
        r"Saving final epoch checkpoint\.": "finish",
    },
    read_line=_read_line,
    settle=_settle,
    is_averaged=False,
    config_keys=(("checkpointer", "metric_logger", "model"),),
    read_config=_read_config,
    saved_configs=("torchtune_config.yaml",),
    step_key="tokens_per_second_per_gpu",
    read_step=_read_step,
)
