"""Send each incident once. What was sent, and what is still owed, is kept in the warehouse's `alerts` folder."""

import json
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field

from warehouse.report.alerts.judging import digest, identity, remembered
from warehouse.report.alerts.webhook import DeliveryError, post
from warehouse.report.content.model import Report, once_per_subject
from warehouse.report.content.notices import notices
from warehouse.report.source import Source
from warehouse.report.spec import Webhook
from warehouse.store.side_file import editing
from warehouse.text.rounding import rounded, shortened

_LINES_PER_ALERT = 8
_LINE_LENGTH = 400


@dataclass
class _Ledger:
    # By alert, the keys of the incidents that still last and have been sent or are owed.
    known: dict[str, list[str]] = field(default_factory=dict)
    # By the alert's title, the messages that have not arrived. They are owed even once the incident is over.
    owed: dict[str, list[str]] = field(default_factory=dict)

    def to_json(self) -> bytes:
        return json.dumps(asdict(self)).encode()


def send(report: Report, settings: Webhook, warehouse: Source) -> None:
    """Sets `report.sent` or `report.delivery_error`. Without an address, does nothing."""
    url = os.environ.get(settings.url_variable, "").strip()
    if not url:
        return
    name = f"alerts/{digest(url)}.json"
    try:
        with editing(warehouse.path, warehouse.mirror, name, warehouse.notify) as (stored, save):
            ledger = _read(stored, f"{warehouse.address}/{name}", warehouse.notify)
            _enter(report, ledger)
            # Saved first: if the ledger cannot be written, the same message would go out every night.
            save(ledger.to_json())
            if ledger.owed:
                post(url, _text(report, ledger.owed, settings.link), settings)
                report.sent = sum(map(len, ledger.owed.values()))
                save(_Ledger(ledger.known).to_json())
    except DeliveryError as error:
        report.delivery_error = f"The webhook failed: {error}. The next report sends the message again."
    except OSError as error:
        report.delivery_error = (
            f"The record of sent alerts cannot be kept in {warehouse.address}: {error.strerror}."
        )


def _read(stored: bytes | None, path: str, notify: Callable[[str], None]) -> _Ledger:
    try:
        return _Ledger() if stored is None else _Ledger(**json.loads(stored))
    except (ValueError, TypeError):
        notify(f"{path} is damaged, so every current alert is sent again.")
        return _Ledger()


def _enter(report: Report, ledger: _Ledger) -> None:
    for alert in report.alerts:
        name = identity(alert.result.entry)
        known = set(ledger.known.get(name, []))
        if fresh := once_per_subject(incident for incident in alert.found if incident.key not in known):
            ledger.owed.setdefault(alert.title, []).extend(notice.text for notice in notices(fresh))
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
