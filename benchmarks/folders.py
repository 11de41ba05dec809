"""Synthetic output folders of Hugging Face Trainer: a state, results, configs, arguments and one checkpoint each."""

import json
import os
import pickle
import random
import zipfile
from argparse import Namespace
from pathlib import Path
from typing import Any

_STEPS, _LOGGED_EVERY, _SEQ_LEN = 500, 10, 2048
_SHAPE = {
    "architectures": ["LlamaForCausalLM"],
    "model_type": "llama",
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 128256,
    "torch_dtype": "bfloat16",
}
_SPARSE = {"model.safetensors": 16 << 30, "checkpoint-250/optimizer.pt": 16 << 30}


def write_folders(root: Path, count: int, with_weights: bool, first: int = 0) -> Path:
    """The weights are sparse files, and the tokenizers links to one file of 10 MB."""
    root.mkdir()
    tokenizer = root.with_name("tokenizer")
    if with_weights:
        tokenizer.write_text(json.dumps({"model": {"vocab": {f"token{n}": n for n in range(450_000)}}}))
    for number in range(first, first + count):
        folder = root / f"run-{number:04d}"
        _write_run(folder, random.Random(number))
        for name, size in _SPARSE.items() if with_weights else ():
            (folder / name).touch()
            os.truncate(folder / name, size)
        if with_weights:
            os.link(tokenizer, folder / "tokenizer.json")
    return root


def _write_run(folder: Path, chance: random.Random) -> None:
    batch, seconds = chance.choice([1, 2, 4, 8]), chance.uniform(0.5, 4)
    history: list[dict[str, Any]] = [
        {
            "epoch": step / _STEPS,
            "step": step,
            "loss": round(chance.uniform(1, 3), 4),
            "num_tokens": step * batch * _SEQ_LEN,
        }
        for step in range(_LOGGED_EVERY, _STEPS + 1, _LOGGED_EVERY)
    ]
    results = {
        "epoch": 1.0,
        "train_loss": sum(each["loss"] for each in history) / len(history),
        "train_runtime": round(_STEPS * seconds, 4),
        "train_samples_per_second": round(batch / seconds, 3),
        "train_steps_per_second": round(1 / seconds, 3),
    }
    state = {"max_steps": _STEPS, "train_batch_size": batch, "logging_steps": _LOGGED_EVERY}
    files = {
        "trainer_state.json": state
        | {"global_step": _STEPS, "log_history": [*history, results | {"step": _STEPS}]},
        "checkpoint-250/trainer_state.json": state | {"global_step": 250, "log_history": history[:25]},
        "train_results.json": results,
        "all_results.json": results,
        "config.json": _SHAPE,
    }
    (folder / "checkpoint-250").mkdir(parents=True)
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content, indent=2))
    arguments = {f"option_{n}": False for n in range(150)} | {
        "output_dir": f"outputs/{folder.name}",
        "per_device_train_batch_size": batch,
        "gradient_accumulation_steps": 1,
        "max_length": _SEQ_LEN,
        "bf16": True,
    }
    with zipfile.ZipFile(folder / "training_args.bin", "w") as archive:
        archive.writestr("training_args/data.pkl", pickle.dumps(Namespace(**arguments), protocol=2))
