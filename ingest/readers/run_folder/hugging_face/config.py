"""A Hugging Face `config.json`. It gives the model of the run in its folder a shape, or else is a model of its own."""

import json
import re
from collections.abc import Iterator, Mapping

import polars as pl

from ingest.errors import SourceError, UnrecognisedError
from ingest.files.document import Document
from ingest.normalise.rows.set_values import split_given
from ingest.readers.training.statements.statement import Statement, in_folder, stated
from ingest.records import Batch, Note, Piece, Reader
from ingest.vocabulary.config_keys import facts_of
from ingest.vocabulary.facts import facts
from ingest.vocabulary.model_shape import WIDTH_KEYS, shape_of
from ingest.vocabulary.names import canonical

_ON_THE_HUB = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_IN_THE_CACHE = re.compile(r"/models--([^/]+)/snapshots/")


def _recognise(document: Document) -> bool:
    head = document.head
    if not ('"model_type"' in head and '"vocab_size"' in head and head.lstrip().startswith("{")):
        return False
    if not any(f'"{key}"' in head for key in WIDTH_KEYS) or document.size > len(document.start):
        return False
    try:
        return "model_type" in document.json
    except SourceError:
        # A damaged config should be reported as one. JSON Lines are some other reader's.
        return document.name.endswith("config.json")


def _name(document: Document, own: object) -> str:
    """From `--set`; else the name on the Hub, the file's, or its folder's."""
    if given := split_given("models", document.options.set)[0].get("name"):
        return given
    if cached := _IN_THE_CACHE.search(document.path):
        return cached[1].replace("--", "/")
    *folders, file = document.path.split("/")
    if document.path.startswith("hf://"):
        return "/".join(folders[2:4]).partition("@")[0]
    if isinstance(own, str) and _ON_THE_HUB.fullmatch(own):
        return own
    stem = re.sub(r"(?i)[._-]?(config)?(\.json)?(\.gz|\.zst)?$", "", file).replace("--", "/")
    named = [folder for folder in folders if folder and not re.fullmatch(r"checkpoint-\d+", folder)]
    if not (stem or named):
        raise SourceError("nothing says which model it describes. Give --set model=NAME")
    return stem or named[-1]


def _statement(
    config: dict[str, object], name: str, shape: Mapping[str, object], levels_up: int
) -> Statement:
    """Trainer saves a config only with a whole model. The weights' type need not be the one that it computed in."""
    kept = ("_name_or_path", "dtype", "torch_dtype", "transformers_version", "quantization_config")
    own = facts_of({key: config.get(key) for key in kept})
    known = {key: value for key, value in own.items() if not key.startswith("extra.")}
    # Quantised weights are frozen, and so are those under ChatGLM's prefix.
    is_frozen = any(config.get(key) for key in ("quantization_config", "quantization_bit", "pre_seq_len"))
    known |= {
        "framework": "transformers",
        "method": None if is_frozen else "full",
        "model_shape": json.dumps(shape),
        "shape_name": name,
        "extra.multimodal": "text_config" in config or None,
    }
    return Statement("model config", known, levels_up=levels_up, rank="implied")


def _read(document: Document) -> Iterator[Piece]:
    top = document.json
    text = top.get("text_config")
    config = text if isinstance(text, dict) else top
    name = canonical("model", _name(document, top.get("_name_or_path")))
    if not (shape := shape_of(config)):
        raise UnrecognisedError("it is a model's config, but gives no layers or heads.")
    if document.name != "config.json" or "://" in document.path:
        row = {"name": name, **shape, "source": document.path, "source_line": 1}
        yield Batch("models", pl.DataFrame([row]))
    else:
        yield from stated(document, [_statement(top, name, shape, in_folder(document))])
        if not document.source.named:
            return
    yield Note(f"It describes the model {name}. If your runs call it otherwise: --set model=NAME")
    if config is not top:
        yield Note("Only its language model is counted.")
    shipped = next((row for row in facts("models") if row["name"] == name), None)
    if "parameters" not in shape:
        outcome = "the shipped count stays" if shipped else "the formula gives no MFU for it"
        yield Note(
            f'The parameters of this "{config.get("model_type")}" model cannot be counted from its config, '
            f"so {outcome}. docs/numbers.md shows how to state them."
        )
    if shipped and any(abs(value / int(shipped[key] or value) - 1) > 0.01 for key, value in shape.items()):
        yield Note(
            f"Its size differs from that of the shipped {name}, and replaces it in every MFU calculation."
        )


READER = Reader("hf-config", _recognise, _read)
