"""The few facts about well-known loops that their labels do not give. Each is from the loop's source."""

from collections.abc import Mapping
from dataclasses import dataclass, field

_GB = 1e9 / 2**30


@dataclass(frozen=True)
class Loop:
    framework: str | None
    # A pattern of its lines.
    mark: str
    # By label: the figure that it is, and its factor.
    figures: Mapping[str, tuple[str, float]] = field(default_factory=dict)
    # By the key in its header: our name, or None for one that means something else here.
    facts: Mapping[str, str | None] = field(default_factory=dict)


_STEP_TIME = {"time": ("step_seconds", 1.0)}
LOOPS = (
    Loop("litgpt", r"iter \d+ step \d+(?: \| loss train: |: loss .* iter time: )", facts={"devices": None}),
    Loop(
        "olmo",
        r"throughput/total_tokens=",
        facts={"max_sequence_length": "seq_len", "global_train_batch_size": "global_batch_size"},
    ),
    Loop(
        "llm-foundry",
        r"Train time/batch: \d",
        {
            "train time/token": ("job_tokens", 1.0),
            "train memory/peak_reserved_mem": ("memory", _GB),
            "train throughput/samples_per_sec": ("job_samples", 1.0),
        },
        {"global_train_batch_size": "global_batch_size", "n_gpus": "num_gpus"},
    ),
    Loop(
        "gpt-neox",
        r"samples/sec: [\d.]+ \| iteration ",
        {"samples/sec": ("job_samples", 1.0)},
        {"global_num_gpus": "num_gpus", "model_parallel_size": "tp_size", "pipe_parallel_size": "pp_size"},
    ),
    Loop(
        "verl",
        r"timing_s/step:",
        {
            "timing_s/step": ("step_seconds", 1.0),
            "perf/throughput": ("device_rate", 1.0),
            "perf/max_memory_reserved_gb": ("memory", 1.0),
            **dict.fromkeys(("perf/max_memory_allocated_gb", "perf/mfu/actor", "perf/mfu/critic"), ("", 1.0)),
        },
        # Its batches count prompts, of which each gives several samples of no fixed length.
        {"path": "model", "n_gpus_per_node": "_node_gpus", "nnodes": "num_nodes"}
        | dict.fromkeys(("train_batch_size", "micro_batch_size", "dtype", "world_size", "max_length")),
    ),
    # Their forks keep these lines, so they name no framework.
    Loop(None, r"iter \d+: (?:loss \S+, )?time [\d.]+ms, mfu ", _STEP_TIME),
    Loop(None, r"% bf16 MFU \| \d+ tok/s", {"tok/s": ("job_rate", 1.0)}),
    Loop(
        None,
        r"\| tok/sec: [\d,]+ \| (?:bf16_)?mfu: ",
        {"tok/sec": ("job_rate", 1.0), "dt": ("step_seconds", 1.0)},
    ),
    Loop(None, r"train_time:[\d.]+m?s step_avg:", {"train_time": ("elapsed", 1.0)}),
)
OWN_LOOP = Loop(None, "")
