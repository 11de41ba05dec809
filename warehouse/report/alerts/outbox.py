"""Send each incident once. What was sent, and what is still owed, is kept in the warehouse's `alerts` folder."""

import json
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from warehouse.report.alerts.judging import digest, identity, remembered
from warehouse.report.alerts.webhook import DeliveryError, post
from warehouse.report.content.model import Report, once_per_subject
from warehouse.report.spec import Webhook
from warehouse.store import disk
from warehouse.store.lock import writer_lock
from warehouse.text.rounding import rounded, shortened

_LINES_PER_ALERT = 8
_LINE_LENGTH = 300


@dataclass
class _Ledger:
    # By alert, the keys of the incidents that still last and have been sent or are owed.
    known: dict[str, list[str]] = field(default_factory=dict)
    # By the alert's title, the messages that have not arrived. They are owed even once the incident is over.
    owed: dict[str, list[str]] = field(default_factory=dict)


def send(report: Report, settings: Webhook, notify: Callable[[str], None]) -> None:
    """Sets `report.sent` or `report.delivery_error`. Without an address, does nothing."""
    url = os.environ.get(settings.url_variable, "").strip()
    if not url:
        return
    folder = report.snapshot.root / "alerts"
    path = folder / f"{digest(url)}.json"
    try:
        with writer_lock(folder, notify):
            ledger = _read(path, notify)
            _enter(report, ledger)
            # Saved first: if the ledger cannot be written, the same message would go out every night.
            _save(path, ledger)
            if ledger.owed:
                post(url, _text(report, ledger.owed, settings.link), settings)
                report.sent = sum(map(len, ledger.owed.values()))
                _save(path, _Ledger(ledger.known))
    except DeliveryError as error:
        report.delivery_error = f"The webhook failed: {error}. The next report sends the message again."
    except OSError as error:
        report.delivery_error = f"The record of sent alerts cannot be kept in {folder}: {error.strerror}."


def _read(path: Path, notify: Callable[[str], None]) -> _Ledger:
    try:
        return _Ledger(**json.loads(path.read_bytes()))
    except FileNotFoundError:
        return _Ledger()
    except (ValueError, TypeError):
        notify(f"{path} is damaged, so every current alert is sent again.")
        return _Ledger()


def _save(path: Path, ledger: _Ledger) -> None:
    disk.replace(path, json.dumps(asdict(ledger)).encode())


def _enter(report: Report, ledger: _Ledger) -> None:
    for alert in report.alerts:
        name = identity(alert.result.entry)
        known = set(ledger.known.get(name, []))
        if fresh := once_per_subject(incident for incident in alert.found if incident.key not in known):
            ledger.owed.setdefault(alert.title, []).extend(incident.message for incident in fresh)
        # An incident that ends is forgotten, so that it is news if it returns. An error ends nothing.
        lasting = remembered(alert)
        ledger.known[name] = sorted(lasting | known if alert.result.error else lasting)


def _text(report: Report, owed: dict[str, list[str]], link: str) -> str:
    lines = [f"{rounded(report.title)}, snapshot {report.snapshot.number}"]
    for title, messages in owed.items():
        lines += ["", f"{rounded(title)}: {len(messages):,} new"]
        lines += [f"• {shortened(rounded(text), _LINE_LENGTH)}" for text in messages[:_LINES_PER_ALERT]]
        if len(messages) > _LINES_PER_ALERT:
            lines.append(f"• and {len(messages) - _LINES_PER_ALERT:,} more in the report")
    return "\n".join([*lines, "", link]).strip()
