"""`training_args.bin`: the arguments of Hugging Face Trainer or of TRL, as a pickle in a zip archive."""

import zipfile
import zlib
from collections.abc import Iterator
from functools import lru_cache

from ingest.errors import SourceError
from ingest.files.document import Document
from ingest.readers.run_folder.hugging_face import inert_pickle
from ingest.readers.training.statements.hf_history import NAME
from ingest.readers.training.statements.statement import Statement, in_folder, stated
from ingest.records import Piece, Reader
from ingest.vocabulary.config_keys import Facts, facts_of, whole_number

# Real ones have some 6 kB.
_MOST_BYTES = 1 << 20
# In the name of the arguments' class.
_WRAPPERS = {"llamafactory": "llamafactory", "swift.": "ms-swift", "axolotl": "axolotl", "unsloth": "unsloth"}


def _recognise(document: Document) -> bool:
    return document.name.startswith("training_args") and document.start.startswith(b"PK\x03\x04")


def _pickle(document: Document) -> bytes:
    with zipfile.ZipFile(document.binary()) as archive:
        name = next((name for name in archive.namelist() if name.endswith("data.pkl")), "data.pkl")
        with archive.open(name) as member:
            return member.read(_MOST_BYTES)


# Each checkpoint has a copy.
@lru_cache(maxsize=16)
def _facts(data: bytes) -> Facts:
    origin, arguments = inert_pickle.load(data)
    if not isinstance(arguments, dict) or "per_device_train_batch_size" not in arguments:
        raise ValueError("it holds no training arguments")
    state = state if isinstance(state := arguments.pop("distributed_state", None), dict) else {}
    processes = whole_number(state.get("num_processes"))
    facts = facts_of(arguments, {"deepspeed_plugin.zero_stage": "settings.zero_stage"})
    # Accelerate's own config may switch FSDP on, of which this is the only trace.
    kind = str(state.get("distributed_type") or "").lower()
    facts |= {"settings.fsdp": True} if kind == "fsdp" else {"is_unsharded": bool(kind)}
    # One process may still drive several GPUs: as replicas under DataParallel, or each with a part of the model.
    if processes == 1 or (processes is None and arguments.get("local_rank") == -1):
        facts["num_replicas"] = whole_number(arguments.get("_n_gpu")) or 1
    else:
        facts["num_gpus"] = processes
    wrapper = next((name for sign, name in _WRAPPERS.items() if sign in origin.lower()), None)
    stage = "orpo" if origin.endswith("ORPOConfig") else None
    return {"framework": NAME, "wrapper": wrapper, "settings.stage": stage} | facts


def _read(document: Document) -> Iterator[Piece]:
    try:
        facts = _facts(_pickle(document))
    except (ValueError, KeyError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise SourceError(f"it is cut or damaged ({str(error)[:100]}). Copy it again.") from None
    # Trainer saves it only with a model that it has trained.
    yield from stated(document, [Statement("arguments", facts, levels_up=in_folder(document), is_run=True)])


READER = Reader("training arguments", _recognise, _read)
