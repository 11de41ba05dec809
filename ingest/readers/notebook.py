"""A Jupyter notebook. Its saved outputs are a console, and go to the readers of consoles. Nothing of it is run."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ingest.errors import SourceError, UnrecognisedError
from ingest.files.document import Document
from ingest.readers.in_logs import COLOUR
from ingest.readers.training.any_loop import reader as any_loop
from ingest.readers.training.any_loop.header import listed_gpus
from ingest.readers.training.console import reader as console
from ingest.readers.training.known import trainers
from ingest.readers.training.trainer import NUMBER, Facts
from ingest.readers.training.trainers.notebook import FACTS
from ingest.records import Piece, Reader
from ingest.vocabulary.names import name_key, spellings

_KIND = "notebooks without training"
# The widget shows whole seconds.
_FEWEST_SECONDS = 20
_CLOCK = r"(?:\d{1,4}:)?\d\d:\d\d"
# Trainer's bar in a notebook. That of an evaluation names no epoch.
_WIDGET = re.compile(
    rf"\[ *(?P<shown>\d{{1,9}})/(?P<total>\d{{1,9}}) (?:(?P<elapsed>{_CLOCK})|: < :)"
    rf"(?: (?:<|&lt;) (?P<left>{_CLOCK}), [^,\]]+)?, Epoch [\d.]+/(?P<epochs>[1-9]\d{{0,18}})\]"
)
_ROW = re.compile(rf"<tr>\s*<td>(\d{{1,9}})</td>\s*<td>({NUMBER})</td>")
_TRAINS = re.compile(r"(?<!model)\.(?:train|fit)\(|^\s*!.*(?:train|tune|sft|torchrun|launch)", re.MULTILINE)
_RESUMES = re.compile(
    r"^[^#\n]*\.train\(\s*(?:resume_from_checkpoint\s*=\s*)?+(?!False|None)[\w\"']", re.MULTILINE
)
# Only a hash of it is stored, by which the run's folder is found.
_OUTPUT_DIR = re.compile(r"""^[^#\n]*\boutput_dir *= *["']([^"'{}\n]{1,200})["']""", re.MULTILINE)
_HAS_STEPS = re.compile(r"(?i)loss['\"]?[ :=]{1,3}\d")
_GPU = re.compile(
    r"(?m)^(?:[\w ]{1,24} ?[:=] *)?'?((?:NVIDIA|Tesla|AMD) [\w -]{2,40}?)'?(?:\. Max memory = .*)?$"
)
# Unsloth's notebooks print these in a later cell. Their GB are GiB.
_SECONDS_USED = re.compile(r"(?m)^([\d.]{1,20}) seconds used for training\.")
_PEAK = re.compile(r"(?m)^Peak reserved memory = (\d{1,4}(?:\.\d+)?) GB\.")


@dataclass
class _Cell:
    source: str
    text: str
    has_widget: bool

    @property
    def trains(self) -> bool:
        return self.has_widget or bool(
            self.text and (_TRAINS.search(self.source) or _HAS_STEPS.search(self.text))
        )


def _recognise(document: Document) -> bool:
    opens_as_one = (
        re.match(r'\s*\{\s*"(?:cells|nbformat|metadata)"', document.head) and '"cell_type"' in document.head
    )
    return bool(opens_as_one or re.search(r"\.ipynb(\.\w+)?$", document.name.lower()))


def _text(value: object) -> str:
    return "".join(map(str, value)) if isinstance(value, list) else value if isinstance(value, str) else ""


def _objects(value: object) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _cell(cell: dict[str, Any]) -> _Cell:
    source, parts, outputs = _text(cell.get("source")), [], _objects(cell.get("outputs"))
    shown: list[dict[str, Any]] = [
        output["data"] if isinstance(output.get("data"), dict) else {} for output in outputs
    ]
    widgets = [_WIDGET.search(_text(data.get("text/html"))) for data in shown]
    last = next(filter(None, reversed(widgets)), None)
    has_widget = False
    for output, data, widget in zip(outputs, shown, widgets, strict=True):
        if widget and last:
            # Among much other output, an earlier state of the widget may be saved too.
            if widget is last or not widget["left"] or widget["total"] != last["total"]:
                parts.append(_as_console(widget, widget.string, bool(_RESUMES.search(source))))
            has_widget = True
        elif "ename" in output:
            # The traceback quotes the notebook's code.
            cause = ": ".join(
                filter(None, [_text(output["ename"]), _text(output.get("evalue")).partition("\n")[0]])
            )
            start = "\n***** Running training *****" * (
                not has_widget and "inner_training_loop" in _text(output.get("traceback"))
            )
            parts.append(f"{start}\nTraceback (most recent call last):\n{cause}\n")
        else:
            text = _text(output.get("text")) or f"\n{_text(data.get('text/plain'))}\n"
            # A training that reached its end went on after any error that it printed.
            parts.append(_without_failures(text) if last and not last["left"] and last["elapsed"] else text)
    return _Cell(source, re.sub(COLOUR, "", "".join(parts)).replace("\r\n", "\n"), has_widget)


def _without_failures(text: str) -> str:
    literals = trainers()[""].literals
    return "\n".join(line for line in text.split("\n") if not any(word in line for word in literals))


def _seconds(clock: str) -> int:
    return sum(int(part) * 60**place for place, part in enumerate(reversed(clock.split(":"))))


def _as_console(widget: re.Match[str], page: str, is_resumed: bool) -> str:
    """The lines that Trainer would have printed in a terminal.

    The widget's clock starts when the first step ends, and until the last it shows one step more than is done.
    """
    shown, total, elapsed = int(widget["shown"]), int(widget["total"]), _seconds(widget["elapsed"] or "0")
    by_step = re.search(r"<th>Step</th>\s*<th>Training Loss", page)
    losses = [(int(step), loss) for step, loss in _ROW.findall(page)] if by_step else []
    is_resumed |= len(losses) > 1 and losses[0][0] > 2 * (losses[1][0] - losses[0][0])
    done, first = shown - (widget["left"] is not None), None if is_resumed else 1
    if left := _seconds(widget["left"] or "0"):
        # The time left is at the mean pace so far, which tells how many steps were timed.
        timed = round(elapsed * (total - shown) / left)
        if is_resumed:
            first = max(1, done - timed)
        elif timed == done:
            # It was stopped early, and shows its last step.
            done = shown
    lines = ["", "***** Running training *****", f"Total optimization steps = {total}"]
    lines.append(
        FACTS
        + json.dumps(
            {
                "last_step": done,
                "n_evaluations": len(re.findall(r"<tr>\s*<td>", page))
                if "<th>Validation Loss" in page
                else None,
            }
        )
    )
    if is_resumed:
        lines.append(f"Continuing training from global step {max((first or 1) - 1, 1)}")
    if first and elapsed >= _FEWEST_SECONDS and done > first:
        pace = f"00:00, {elapsed / (done - first):.3f}s/it"
        for step, seconds in ((first, 0), (done, elapsed)):
            lines.append(
                f"0%|| {step}/{total} [{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}<{pace}]"
            )
    epoch = min(int(widget["epochs"]), total) / max(total, 1)
    lines += [f"{{'loss': {loss}, 'step': {step}, 'epoch': {step * epoch:.6f}}}" for step, loss in losses]
    return "\n".join([*lines, ""])


def _hardware(cells: list[_Cell]) -> Facts:
    """Colab's note of the GPU is left alone: it stays in a notebook that was copied and run elsewhere."""
    tables = [gpus for cell in cells if (gpus := listed_gpus(cell.text.splitlines()))]
    names = {name for gpus in tables for name in gpus}
    names |= {name for cell in cells for name in _GPU.findall(cell.text)}
    known = {
        spellings("gpu_model").get(name_key(name), name): name for name in sorted(names) if "..." not in name
    }
    return {
        "gpu_model": next(iter(known.values())) if len(known) == 1 else None,
        "node_gpus": max(map(len, tables), default=None),
    }


def _log(cells: list[_Cell]) -> Iterator[str]:
    """What goes wrong in a cell that does not train says nothing of the training."""
    hardware = _hardware(cells)
    starts = [place for place, cell in enumerate(cells) if cell.trains]
    following = dict(zip(starts, [*starts[1:], len(cells)], strict=False))
    folder = None
    for place, cell in enumerate(cells):
        folder = named[1] if (named := _OUTPUT_DIR.search(cell.source)) else folder
        if place not in following:
            yield _without_failures(cell.text)
            continue
        after = "\n".join(later.text for later in cells[place : following[place]])
        peak, seconds = _PEAK.search(after), _SECONDS_USED.search(after)
        yield FACTS + json.dumps(
            hardware | {"peak_memory_gib": peak and float(peak[1]), "output_dir": folder}
        )
        yield cell.text
        if seconds and cell.has_widget and "'train_runtime'" not in after:
            yield f"{{'train_runtime': {seconds[1]}}}"


def _read(document: Document) -> Iterator[Piece]:
    try:
        notebook = document.json
    except SourceError as error:
        raise UnrecognisedError(f"the notebook cannot be read: {error}", "broken notebooks") from None
    cells = [_cell(cell) for cell in _objects(notebook.get("cells") if isinstance(notebook, dict) else None)]
    if any(cell.trains for cell in cells):
        with document.showing(f"{text}\n".encode(errors="replace") for text in _log(cells)) as log:
            has_widget = any(cell.has_widget for cell in cells)
            if not has_widget and any_loop.READER.recognise(log):
                yield from any_loop.READER.read(log)
                return
            if has_widget or console.READER.recognise(log):
                yield from console.READER.read(log)
                return
    raise UnrecognisedError("the notebook's saved outputs show no training with a time or a speed.", _KIND)


READER = Reader("notebook", _recognise, _read)
