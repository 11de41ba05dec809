"""Files of training folders and repositories that hold no results. Their names tell them, so none is opened."""

import glob
import re
from functools import lru_cache

from ingest.errors import UnrecognisedError
from ingest.vocabulary.config_keys import facts_of

_KINDS = {
    "optimizer states": r"(optimizer|scheduler|scaler|rng_state|random_states).*\.(pt|pth|bin|pkl)|.*optim_states\.pt",
    "weights": (
        r".*\.(safetensors|pt|pth|ckpt|gguf|ggml|onnx|h5|msgpack|distcp|nemo|npz|npy)(\.index\.json)?"
        r"|.*(model|weights).*\.bin(\.index\.json)?"
    ),
    "tokenizer files": (
        r"(tokenizer|special_tokens_map|added_tokens|vocab|merges|chat_template|tekken)(_config)?\.(json|txt|jinja)"
        r"|.*\.(model|tiktoken|spm)(\.v\d+)?"
    ),
    "data sets": r".*\.(arrow|tfrecord|mds|idx)|dataset_(info|dict)\.json",
    "source code": (
        r".*\.(py[ciwx]?|sh|bash|zsh|bat|ps1|[cm]?[jt]sx?|vue|css|scss|html?|c|cc|cpp|cuh?|h|hpp|rs|go|java|scala|rb|lua"
        r"|r|sql|proto|cmake|mk|tex|bib|sty|patch|diff|jinja2?|lock|toml|cfg|ini|so|whl)"
        r"|(makefile|dockerfile|licen[sc]e)(\..*)?|requirements.*\.txt|(package(-lock)?|tsconfig.*)\.json|pkg-info"
    ),
    "pictures and media": r".*\.(png|jpe?g|gif|svg|webp|ico|pdf|mp[34]|wav|flac|ttf|woff2?)",
}
_PATTERN = re.compile("|".join(f"(?P<_{place}>{names})" for place, names in enumerate(_KINDS.values())))
_ERRORS = [UnrecognisedError(f"{kind} hold no results.", kind) for kind in _KINDS]


# A run of MLflow's file store is some 200 files, of which few say anything about its speed.
MLFLOW_FILE = re.compile(
    r"/\d+/([0-9a-f]{32})/(?:meta\.yaml|(params|metrics|tags(?=/mlflow\.source\.git\.(?:commit|branch)$))/(.+))$"
)
_MLFLOW_METRICS = re.compile(
    r"loss|num_tokens|num_input_tokens_seen|tokens/total|train_(runtime|s(amples|teps)_per_second)"
    r"|total_flos|eval_runtime|system/([^/]+/)?gpu_\d+_(utilization_percentage|power_usage_watts|memory_usage_\w+)"
)
_OF_TRACKERS = re.compile(
    r"/\d+/[0-9a-f]{32}/(tags|inputs|outputs|artifacts/checkpoint-\d+)/|/mlruns/(\.trash/|[^/]+/(meta\.yaml$|tags/))"
    r"|/wandb/debug[^/]*\.log$|\.db-(wal|shm|journal)$|\.wandb\.synced$"
    r"|(latest-run|run-\d{8}_\d{6}-[^/]+)/(logs/|tmp/code/|files/(code/|media/|requirements\.txt|conda-|diff|.*tfevents))"
)
_OF_TRACKERS_ERROR = UnrecognisedError("it is a tracker's own file, and adds nothing.", "trackers' own files")


@lru_cache(maxsize=4096)
def _matters_in_mlflow(kind: str | None, name: str) -> bool:
    if kind != "params":
        return kind != "metrics" or _MLFLOW_METRICS.fullmatch(name) is not None
    facts = (fact for value in ("2", "True", "float16") for fact in facts_of({name: value}))
    return name == "fsdp_config" or any(not fact.startswith("extra.") for fact in facts)


def _is_second_copy(path: str) -> bool:
    """W&B's `latest-run` is a link to a run's folder, until it is copied by a program that follows links."""
    folder, is_latest, _ = path.partition("/latest-run/")
    return bool(is_latest and glob.glob("*run-2*", root_dir=folder))


def foreign_by_name(path: str) -> UnrecognisedError | None:
    if stored := MLFLOW_FILE.search(path):
        # Of a deleted experiment, only the list of its runs matters.
        is_deleted = stored[2] and "/.trash/" in path
        return None if not is_deleted and _matters_in_mlflow(stored[2], stored[3]) else _OF_TRACKERS_ERROR
    if _OF_TRACKERS.search(path) or _is_second_copy(path):
        return _OF_TRACKERS_ERROR
    match = _PATTERN.fullmatch(path.rpartition("/")[2].lower())
    return _ERRORS[int(match.lastgroup[1:])] if match and match.lastgroup else None
