"""What Hugging Face Trainer saves: `trainer_state.json`, `train_results.json` and `all_results.json`."""

import re
from collections.abc import Iterator

from ingest.errors import SourceError, UnrecognisedError
from ingest.files.document import Document
from ingest.readers.training.statements.hf_history import NAME, Entry, hf_statement, per_step, summary
from ingest.readers.training.statements.statement import Statement, in_folder, stated
from ingest.records import Piece, Reader
from ingest.vocabulary.config_keys import whole_number

_FLAT = re.compile(r"\s*\{[^{}\[\]]*\}?\s*")
_METRIC = re.compile(r'"(?:train|eval|predict|test)_runtime"\s*:')
# A results file with these is a row of a table, and says more than the trainer's own.
_TABLE_KEY = re.compile(r'"model(?:_name|_id|_name_or_path)?"\s*:')


def _recognise(document: Document) -> bool:
    head = document.head
    # ms-swift and W&B keep the same keys in files of their own.
    if document.name.endswith((".jsonl", "wandb-summary.json")) or not re.match(r"\s*\{", head):
        return False
    if re.search(r'"log_history"\s*:\s*\[', head):
        return True
    return bool(_FLAT.fullmatch(head) and _METRIC.search(head) and not _TABLE_KEY.search(head))


def _from_state(state: Entry, levels_up: int) -> Statement:
    history = state.get("log_history")
    if not isinstance(history, list) or not all(isinstance(entry, dict) for entry in history):
        raise SourceError('its "log_history" is not a list of objects, as the trainer writes it.')
    counted = {"num_input_tokens_seen": state.get("num_input_tokens_seen")}
    history = [counted | entry if "train_loss" in entry else entry for entry in history]
    facts = {
        "replica_batch": whole_number(state.get("train_batch_size")),
        "planned_steps": whole_number(state.get("max_steps")),
        "last_step": whole_number(state.get("global_step")),
        "steps_per_epoch": per_step(state.get("global_step"), state.get("epoch")),
        # A checkpoint has the total too.
        "step_flos": per_step(state.get("total_flos"), state.get("global_step")),
    }
    # By default nothing is logged before step 500, so a checkpoint may have no history.
    return hf_statement("state", facts, history, levels_up=levels_up, is_run=True)


def _read(document: Document) -> Iterator[Piece]:
    saved, levels_up = document.json, in_folder(document)
    if not isinstance(saved, dict):
        raise SourceError("it is not one JSON object, as the trainer writes it.")
    if "log_history" in saved:
        statement = _from_state(saved, levels_up)
    elif facts := summary(saved):
        statement = Statement("results", facts | {"framework": NAME}, ending="finish", levels_up=levels_up)
    else:
        raise UnrecognisedError("it holds the metrics of an evaluation, and none of training.")
    yield from stated(document, [statement])


READER = Reader("trainer output", _recognise, _read)
