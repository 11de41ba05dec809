"""The `NAME = value` lines that a launch script prints on every node, interleaved."""

import hashlib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from ingest.files.document import Document
from ingest.readers.cluster.slurm.hostlists import count_hosts
from ingest.readers.in_logs import COLOUR, blocks_with, lines_matching
from ingest.records import Batch, Piece, Reader, polars_schema, reject, rejects
from ingest.schema import TABLES
from ingest.vocabulary.job_names import job_id_of

# Ours, and theirs with the surest first. No other line is looked at: a log may hold keys.
_NAMES = {
    "job_id": "SLURM_JOB_ID SLURM_JOBID",
    "array_id": "SLURM_ARRAY_JOB_ID",
    "task_id": "SLURM_ARRAY_TASK_ID",
    "cluster": "SLURM_CLUSTER_NAME",
    "job_name": "SLURM_JOB_NAME",
    "run_name": "RUN_NAME EXPERIMENT_NAME EXP_NAME",
    "model": "MODEL_NAME MODEL_NAME_OR_PATH MODEL_ID BASE_MODEL MODEL",
    "method": "TUNING_METHOD FINETUNING_TYPE",
    "gpu_model": "GPU_MODEL GPU_TYPE",
    "dtype": "DTYPE PRECISION",
    "num_nodes": "NNODES NUM_NODES SLURM_NNODES SLURM_JOB_NUM_NODES",
    "num_hosts": "NODES",
    "node_rank": "NODE_RANK MACHINE_RANK",
    "gpus_per_node": "GPUS_PER_NODE NPROC_PER_NODE NUM_GPUS_PER_NODE",
    "num_gpus": "TOTAL_GPUS WORLD_SIZE",
    "seq_len": "SEQ_LEN SEQ_LENGTH MAX_SEQ_LEN MAX_SEQ_LENGTH MODEL_MAX_LENGTH",
    "micro_batch_size": "PER_DEVICE_TRAIN_BATCH_SIZE PER_DEVICE_BATCH_SIZE MICRO_BATCH_SIZE MBS",
    "grad_accum": "GRADIENT_ACCUMULATION_STEPS GRAD_ACCUM_STEPS GRAD_ACCUM",
    "global_batch_size": "GLOBAL_TRAIN_BATCH_SIZE GLOBAL_BATCH_SIZE GBS",
    "tp_size": "TP_SIZE TENSOR_PARALLEL_SIZE TP",
    "pp_size": "PP_SIZE PIPELINE_PARALLEL_SIZE PP",
    "cp_size": "CP_SIZE CONTEXT_PARALLEL_SIZE SEQ_PARALLEL_SIZE CP",
    "ep_size": "EP_SIZE EXPERT_PARALLEL_SIZE EP",
    "learning_rate": "LEARNING_RATE DEFAULT_LEARNING_RATE",
}
_OURS = {theirs: ours for ours, names in _NAMES.items() for theirs in names.split()}
_BATCH = {"micro_batch_size", "grad_accum", "global_batch_size"}
_KEY = "|".join(_OURS)
# `srun --label`, torchrun and loggers put something before each line.
_LINE = rf"^[ \t]*(?:(?P<label>[0-9]+): )?(?:\[[^\]\n]*\]:? ?)*[ \t]*(?P<key>{_KEY})[ \t]*[=:](?P<value>.*)$"
_IN_BLOCK = re.compile(rf"(?m)^(?:\| )?{_LINE[1:]}")
_NO_LOG = re.compile(r"\.(?:sh|bash|sbatch|slurm|sub|py|md|ya?ml|toml|env|cfg|ini|mk)$|^Makefile$")
_UNKNOWN = ("", "auto", "none", "null", "(null)", "n/a")
_SCHEMA = polars_schema("launch_blocks")


@dataclass
class _Block:
    """One value of each name. Lines of different nodes may mix in it: only the set of values matters."""

    line: int
    values: dict[str, Any] = field(default_factory=dict)


def _recognise(document: Document) -> bool:
    # A script sets the same names, and was not necessarily run.
    if document.head.startswith("#!") or _NO_LOG.search(document.name):
        return False
    found: set[str] = set()
    for block in blocks_with(document, b"_PER_NODE", b"NNODES", b"BATCH_SIZE", b"GBS"):
        for line in _IN_BLOCK.finditer(re.sub(COLOUR, "", block.decode().replace("\xa0", " "))):
            if "$" not in line["value"]:
                found.add(_OURS[line["key"]])
            if len(found) >= 3 and (found & _BATCH or {"num_nodes", "gpus_per_node"} <= found):
                return True
    return False


def _parse(name: str, text: str) -> Any:
    """Raises ValueError for a number that is none."""
    if text.lower() in _UNKNOWN or "$" in text:
        return None
    if name == "num_hosts":
        # Some scripts mean a count by NODES.
        return None if text.isdigit() else count_hosts(text)
    if name in ("job_id", "array_id", "task_id"):
        return text if re.fullmatch(r"[0-9]{1,10}(_[0-9]{1,10})?", text) else None
    if name in ("model", "method", "gpu_model", "dtype") and not re.fullmatch(r"\w[\w .+/-]{0,99}", text):
        # A path or an address is no name.
        return None
    if _SCHEMA[name] == pl.String:
        return text[:200]
    number = float(text)
    if name == "learning_rate" and math.isfinite(number) and number >= 0:
        return number
    if not number.is_integer() or not (name != "node_rank") <= number < 2**31:
        raise ValueError(text)
    return int(number)


class _Blocks:
    """The k-th time that a name is printed belongs to the k-th block."""

    def __init__(self) -> None:
        self.blocks: list[_Block] = []
        self.rejected: list[dict[str, object]] = []
        self.ends_the_file = False
        self._by_label: dict[str | None, list[_Block]] = defaultdict(list)
        self._counts: dict[str | None, Counter[str]] = defaultdict(Counter)
        self._latest: dict[str, str] = {}

    def add(self, line: int, label: str | None, key: str, text: str, is_last: bool, is_cut: bool) -> None:
        self.ends_the_file = is_last
        text = text.strip().strip("\"'")
        before, self._latest[key] = self._latest.get(key, text), text
        if is_cut and before != text and before.startswith(text):
            # The log ends in the middle of a value that another node printed whole.
            return
        blocks, counts = self._by_label[label], self._counts[label]
        if _OURS[key] == "job_id" and before != text:
            # Another job's log follows, and fills no gap in this one's blocks.
            del blocks[: counts[key]]
            counts.clear()
            counts.update(name for block in blocks for name in block.values)
        if counts[key] == len(blocks):
            blocks.append(_Block(line))
            self.blocks.append(blocks[-1])
        try:
            value = _parse(_OURS[key], text)
        except ValueError:
            shown = f'"{text}"' if re.fullmatch(r"[-0-9.,: e]{1,20}", text) else "the value"
            kind = "number" if _OURS[key] == "learning_rate" else "count"
            self.rejected.append(reject(line, f"{shown} is not a {kind}.", None, key))
            value = None
        blocks[counts[key]].values[key] = value
        counts[key] += 1


def _settings(block: _Block) -> dict[str, Any]:
    values = {_OURS[key]: block.values[key] for key in reversed(_OURS) if block.values.get(key) is not None}
    array_id, task_id = values.pop("array_id", None), values.pop("task_id", None)
    if array_id and task_id:
        values["job_id"] = f"{array_id}_{task_id}"
    nodes = values.get("num_nodes")
    # Some scripts mean the nodes by WORLD_SIZE.
    if (gpus := values.get("num_gpus")) and (
        gpus == nodes if nodes else gpus % values.get("gpus_per_node", 1)
    ):
        del values["num_gpus"]
    if nodes and "gpus_per_node" in values:
        values.setdefault("num_gpus", nodes * values["gpus_per_node"])
    return values


def _rows(found: _Blocks, path: str) -> list[dict[str, Any]]:
    """The blocks, each with its launch. A node that prints again, and something else, starts the next."""
    blocks = [(block.line, _settings(block)) for block in found.blocks]
    job_id = next((values["job_id"] for _, values in blocks if "job_id" in values), job_id_of(path))
    numbers: Counter[str | None] = Counter()
    launches: list[list[dict[str, Any]]] = []
    by_rank: dict[int | None, dict[str, Any]] = {}
    for line, values in blocks:
        # A trainer may print its learning rate at every step.
        if not values.keys() - {"learning_rate"}:
            continue
        job_id = values.setdefault("job_id", job_id)
        rank = values.get("node_rank")
        earlier = by_rank.get(rank, {})
        differs = any(earlier.get(name, value) != value for name, value in values.items())
        is_another_node = rank is None and launches and len(launches[-1]) < earlier.get("num_nodes", 1)
        if not launches or launches[-1][0]["job_id"] != job_id or (differs and not is_another_node):
            numbers[job_id] += 1
            launches.append([])
            by_rank = {}
        by_rank.setdefault(rank, values)
        launches[-1].append({**values, "source_line": line, "launch_number": numbers[job_id]})
    rows = []
    for launch in launches:
        first = sorted(
            item for item in launch[0].items() if item[0] not in ("node_rank", "source_line", "launch_number")
        )
        about = {
            "path": path,
            "first_values": hashlib.sha256(repr(first).encode()).hexdigest()[:16],
            "may_be_cut": found.ends_the_file and launch is launches[-1],
        }
        rows += [row | about for row in launch]
    return rows


def _read(document: Document) -> Iterator[Piece]:
    found = _Blocks()
    for lines in lines_matching(document, rf"(?:{_KEY})[ \t]*[=:]"):
        parts = lines.select(
            "source_line", pl.col("text").str.extract_groups(_LINE), "is_last", "is_cut"
        ).unnest("text")
        for line in parts.drop_nulls("key").iter_rows():
            found.add(*line)
    yield rejects(found.rejected)
    schema = {
        name: _SCHEMA[name]
        for name in TABLES["launch_blocks"].columns
        if name not in ("source_id", "row_key")
    }
    yield Batch("launch_blocks", pl.DataFrame(_rows(found, document.path), schema=schema))


READER = Reader("launch", _recognise, _read, shares=True)
