"""Files that a table's reader would take for results: data sets, and the logs of trainers that have no reader."""

import json
import re
from contextlib import suppress

from ingest.errors import UNKNOWN_LOGS, UnrecognisedError
from ingest.files.document import Document
from ingest.normalise.layout.not_measured import refuse_unmeasured
from ingest.readers.tables.delimited import find_header
from ingest.schema.runs import RESULTS
from ingest.vocabulary.headers import meaning

_OF_SAMPLES = {
    *("prompt", "completion", "messages", "conversation", "conversations", "instruction", "response"),
    *("chosen", "rejected", "question", "text", "input_ids", "predict"),
}
TABLE_NAME = re.compile(r"\.(jsonl?|ndjson|csv|tsv|parquet)(\.(gz|zst|bz2))?$")
_INFERENCE_NAME = re.compile(r"(?<![a-z])(inference|serving|generations?|predictions?|vllm|sglang)(?![a-z])")
# What `tunehouse run` and `docker logs -t` put before each line.
RECORDED = r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6,9}Z "
# These quote logs, and are none.
PROSE_NAME = re.compile(r"\.(mdx?|markdown|rst|html|ipynb|py|sh)$")
_STEP = re.compile(r"(?i)(?:step|iter(?:ation)?|epoch|update)s?\W{1,4}\d|\d/\d+ \[")
_LOSS = re.compile(r"""(?i)loss\w*['"]?(?: *[:=] *| +)['"]?-?(?:\d+\.\d|nan)""")
_OPENING = 1 << 15
_RATE = re.compile(r"(?i)(tok(ens)?|samples)(_per_| ?/ ?| per )s|step[_ ](seconds|time)|usd_per|\btp_size")


def names_a_result(document: Document) -> bool:
    """Whether a text that cannot be read as a table was clearly meant as one of ours. A page has much else."""
    return not PROSE_NAME.search(document.name.lower()) and _RATE.search(document.head[:4096]) is not None


def refuse_data_set(document: Document) -> None:
    """It is told by its first record, before any reader searches the rest of it for a log."""
    if not TABLE_NAME.search(document.name.lower()):
        return
    if document.head.startswith("{") and '"added_tokens"' in document.head[:500]:
        raise UnrecognisedError("tokenizer files hold no results.", "tokenizer files")
    names = _first_names(document)
    if names and _INFERENCE_NAME.search(document.name.lower()):
        refuse_unmeasured(names, document.options, is_named_so=True)
    if _OF_SAMPLES.isdisjoint(name.lower() for name in names):
        return
    columns = {document.options.map.get(name) for name in names}
    columns |= {found.column for name in names if (found := meaning("runs", name))}
    if columns.isdisjoint({*RESULTS, "runtime_seconds", "peak_memory_gib"}):
        raise UnrecognisedError(
            "it is a data set: it holds samples, and no column is a throughput.", "data sets"
        )


def _first_names(document: Document) -> list[str]:
    if document.start.startswith(b"PAR1"):
        import pyarrow.parquet as pq

        with suppress(OSError, ValueError), document.binary() as file:
            return list(pq.read_schema(file).names)
        return []
    if document.head.startswith("{\n"):  # An object over many lines is not one of many.
        return []
    if opening := re.match(r"\s*(\[\s*)?(?=\{)", document.head):
        try:
            record, end = json.JSONDecoder().raw_decode(document.head, opening.end())
        except (ValueError, RecursionError):
            return []
        # A lone object is a config, which may well have a prompt.
        is_one_of_many = opening[1] or document.head[end:].strip() or ".jsonl" in document.name
        return list(record) if is_one_of_many else []
    return [name.strip('" ') for name in re.split(r"[,;\t]", document.head.partition("\n")[0][:_OPENING])]


def refuse_unknown_log(document: Document) -> None:
    """Its lines label a step and a loss, where a table has a header."""
    opening = document.head[:_OPENING]
    if re.match(RECORDED, opening):
        raise UnrecognisedError("it is a console without a training step.")
    if PROSE_NAME.search(document.name.lower()) or not _LOSS.search(document.head):
        return
    if document.options.columns or re.search(r'"model(_name|_id|_name_or_path)?"\s*:', opening):
        return
    header = find_header(document.head, document.options)
    is_table = header and header.known >= 2 and not any(map(_LOSS.search, header.names))
    if not is_table and any(_LOSS.search(line) and _STEP.search(line) for line in document.head.splitlines()):
        raise UnrecognisedError(
            "it is a log of an unknown trainer, in which no step has a time or a speed. If the trainer wrote "
            "TensorBoard, MLflow or W&B files, ingest those; else start it with `tunehouse run`.",
            UNKNOWN_LOGS,
        )
