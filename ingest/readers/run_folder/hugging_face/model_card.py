"""The `README.md` that Trainer, TRL or PEFT writes beside a model. After a full run, no other file names the base."""

import re
from collections.abc import Iterator

from ingest.files.document import Document
from ingest.readers.training.statements.statement import Statement, in_folder, stated
from ingest.records import Piece, Reader
from ingest.vocabulary.config_keys import model_name

_FRONT = re.compile(r"--- *\n(.*?)\n--- *\n", re.DOTALL)
_GENERATED = re.compile(r"^(?: *- generated_from_trainer|library_name: peft) *$", re.MULTILINE)
# The lines of Trainer's list of hyperparameters, and of versions.
_FACTS = {
    "num_gpus": r"- num_devices: (\d{1,6})",
    "micro_batch_size": r"- train_batch_size: (\d{1,6})",
    "grad_accum": r"- gradient_accumulation_steps: (\d{1,6})",
    "global_batch_size": r"- total_train_batch_size: (\d{1,9})",
}


def _recognise(document: Document) -> bool:
    front = document.name == "README.md" and _FRONT.match(document.head)
    return bool(front and _GENERATED.search(front[1]))


def _read(document: Document) -> Iterator[Piece]:
    text = "".join(f"{line.rstrip()}\n" for line in document.head.split("\n"))
    facts: dict[str, object] = {
        name: int(found[1]) for name, line in _FACTS.items() if (found := re.search(f"\n{line}\n", text))
    }
    if base := re.search(r"\nbase_model:\s+(?:- )?['\"]?([^\s'\"]+)", text):
        facts["model"] = model_name(base[1])
    if version := re.search(r"\n- Transformers:? (\d[\w.+]{0,30})\n", text):
        facts["framework_version"] = version[1]
    if version := re.search(r"\n- TRL:? (\d[\w.+]{0,30})\n", text):
        facts["extra.trl_version"] = version[1]
    # People edit it, so the trainer's other files outweigh it.
    yield from stated(
        document, [Statement("model card", facts, levels_up=in_folder(document), rank="config")]
    )


READER = Reader("model card", _recognise, _read)
