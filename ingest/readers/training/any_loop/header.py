"""The facts that a script prints before its steps, as `name: value` or `name=value`."""

import re
from collections import defaultdict
from collections.abc import Iterable

from ingest.readers.training.any_loop.loops import Loop
from ingest.vocabulary.config_keys import Facts, model_name, whole_number
from ingest.vocabulary.headers import map_key
from ingest.vocabulary.names import KNOWN_MODEL, name_key, spellings

_KEYS = {
    "model": "model model_name model_id model_path model_name_or_path "
    "pretrained_model_name_or_path base_model checkpoint_dir",
    "gpu_model": "gpu gpu_name gpu_model device device_name",
    "num_gpus": "world_size ddp_world_size dist_world_size num_gpus number_of_gpus num_processes",
    "seq_len": "seq_len seq_length sequence_length max_seq_len max_seq_length block_size",
    "micro_batch_size": "micro_batch_size per_device_train_batch_size per_device_batch_size device_batch_size "
    "train_micro_batch_size_per_gpu device_train_microbatch_size",
    "grad_accum": "grad_accum grad_accum_steps gradient_accumulation_steps",
    "global_batch_size": "global_batch_size",
    "dtype": "dtype precision",
    "_step_tokens": "tokens_per_iteration_will_be tokens_per_iteration tokens_per_step "
    "total_desired_batch_size train_batch_tokens",
}
_NAMES: dict[str, str | None] = {key: name for name, keys in _KEYS.items() for key in keys.split()}
# Every line of interest holds one of these.
HINT = r"(?i)model|path|_dir|gpu|device|nvidia|tesla|size|seq|accum|dtype|precision|tokens|nnodes|processes"
_PAIR = re.compile(
    r"""(?<![\w.])(?P<key>[A-Za-z][\w]{0,40}(?: [A-Za-z]{1,12}){0,4})['"]?"""
    r"""(?: ?[:=] *| \.{3,} )(?:PosixPath\()?['"]?"""
    r"""(?=(?P<value>\d{1,3}(?:,\d{3})+\b|[^,|;'"(){}\[\]=]{1,120}?"""
    r"""(?= +\w+[:=]|[,|;'"(){}\[\]]| {2}|\.* *$)))"""
)
_SMI_ROW = re.compile(r"\| +(\d+) +([A-Z][\w .-]{1,40}?) +O(?:n|ff) +\|")
# Some scripts print their own source, whose values are only defaults.
SOURCE_CODE = r"^(?:def \w+\(|class \w+[(:]|import torch)"


def stated_facts(lines: Iterable[str], loop: Loop) -> Facts:
    """A fact that has two values is left out.

    >>> stated_facts(["world_size=8, seq_len: 2,048", "GPU: NVIDIA L4", "dtype: bf16", "dtype: fp32"], Loop(None, ""))
    {'num_gpus': 8, 'seq_len': 2048, 'gpu_model': 'NVIDIA L4'}
    """
    names = {**_NAMES, **loop.facts}
    said: dict[str, set[object]] = defaultdict(set)
    for line in lines:
        for pair in _PAIR.finditer(line):
            words = map_key(pair["key"]).split("_") if " " in pair["key"] else [pair["key"].lower()]
            keys = [
                "_".join(words),
                *(["_".join(words[1:])] if words[0] in ("using", "info", "overriding") else []),
            ]
            key = next((key for key in keys if key in names), "")
            if (name := names.get(key)) and (value := _value(name, key, pair["value"].strip())):
                said[name].add(value)
    facts: Facts = {name: values.pop() for name, values in said.items() if len(values) == 1}
    if "_node_gpus" in facts and "num_nodes" in facts:
        facts["num_gpus"] = facts.pop("_node_gpus") * facts["num_nodes"]
    return facts


def listed_gpus(lines: Iterable[str]) -> list[str]:
    """The GPUs in the table of `nvidia-smi`. Not all that it lists need be in use, and a long name ends in dots."""
    return list({row[1]: row[2] for line in lines if (row := _SMI_ROW.search(line))}.values())


def _value(name: str, key: str, text: str) -> object:
    if name == "model":
        model = model_name(text) if " " not in text else None
        is_sure = model and ("or_path" in key or re.match(KNOWN_MODEL, model.rpartition("/")[2].lower()))
        return model if is_sure else None
    if name in ("gpu_model", "dtype"):
        text = re.sub(r"^torch\.|^amp_|-(?:true|mixed)$", "", text)
        return text if name_key(text) in spellings(name) else None
    return whole_number(text.replace(",", ""))
