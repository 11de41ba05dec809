"""Read a spec from TOML. Whatever is wrong with it is refused with the key at fault."""

import re
import tomllib
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from functools import cache
from pathlib import Path
from typing import Any

from ingest.errors import UsageError, did_you_mean
from warehouse.report.content.findings import FINDINGS
from warehouse.report.spec import LAST_REPORT, OVERVIEW, Alert, Chart, Entry, Section, Spec, Webhook
from warehouse.sqlfiles.questions import SavedQuery

Table = dict[str, Any]
# What a key must be, in words and as a test.
Kind = tuple[str, Callable[[Any], bool]]


def _is_value(value: Any) -> bool:
    return isinstance(value, str | int | float | date)


def _is_list(value: Any, test: Callable[[Any], bool]) -> bool:
    return isinstance(value, list) and bool(value) and all(map(test, value))


_TEXT: Kind = ("text in quotes", lambda value: isinstance(value, str) and bool(value.strip()))
_FLAG: Kind = ("true or false", lambda value: isinstance(value, bool))
_COUNT: Kind = ("a whole number above 0", lambda value: type(value) is int and value > 0)
_SECONDS: Kind = ("a number from 0 to 600", lambda value: type(value) in (int, float) and 0 < value <= 600)
_TABLE: Kind = ("a table, such as { key = value }", lambda value: isinstance(value, dict))
_TABLES: Kind = ("written in double brackets", lambda value: _is_list(value, _TABLE[1]))
_COLUMNS: Kind = ("a column, or a list of them", lambda value: _is_list(_listed(value), _TEXT[1]))
_VALUES: Kind = (
    'a table of single values, such as { method = "lora" }',
    lambda value: isinstance(value, dict) and all(map(_is_value, value.values())),
)
_SETS: Kind = (
    'a list of tables, such as [{ method = "full" }, { method = "lora" }]',
    lambda value: _is_list(value, _VALUES[1]),
)
_NAME: Kind = (
    "at most 60 small letters, digits, - and _",
    lambda value: isinstance(value, str) and bool(re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,59}", value)),
)
_VARIABLE: Kind = (
    "the name of an environment variable, not the address itself",
    lambda value: isinstance(value, str) and value.isidentifier(),
)

_SPEC = {"title": _TEXT, "section": _TABLES, "alert": _TABLES, "webhook": _TABLE}
_ENTRY = {"use": _TEXT, "name": _NAME, "title": _TEXT, "query": _TEXT, "sql": _TEXT, "params": _VALUES}
_ENTRY |= {"each": _SETS, "columns": _COLUMNS, "answer": _TEXT}
_KEYS = {
    "section": _ENTRY
    | {"text": _TEXT, "empty": _TEXT, "chart": _TABLE, "sort": _TEXT, "rows": _COUNT, "finding": _FLAG},
    "alert": _ENTRY
    | {"key": _COLUMNS, "once_per": _COLUMNS, "message": _TEXT, "next_step": _TEXT, "stays_open": _FLAG},
}
_WEBHOOK = {"url_variable": _VARIABLE, "timeout_seconds": _SECONDS, "attempts": _COUNT, "link": _TEXT}
# For each kind of chart, the keys that it needs and those that it may have.
_CHARTS: dict[str, tuple[dict[str, Kind], dict[str, Kind]]] = {
    "bar": (
        {"label": _COLUMNS, "value": _COLUMNS},
        dict.fromkeys(["part", "color", "group", "low", "high", "predicted"], _TEXT) | {"panel": _COLUMNS},
    ),
    "range": (
        {"label": _COLUMNS, "value": _TEXT},
        {"low": _TEXT, "high": _TEXT, "color": _TEXT, "group": _TEXT},
    ),
    "line": ({"x": _TEXT, "y": _COLUMNS}, {"color": _TEXT, "panel": _COLUMNS, "label": _COLUMNS}),
    "scatter": (
        {"x": _TEXT, "y": _COLUMNS},
        {"color": _TEXT, "panel": _COLUMNS, "label": _COLUMNS, "frontier": _TEXT},
    ),
    "scaling": ({}, {}),
    "fit_map": ({}, {}),
    "history": ({}, {}),
    "recommend": ({}, {}),
    "run": ({}, {}),
}


def read_spec(path: Path, questions: Mapping[str, SavedQuery]) -> Spec:
    try:
        top = _checked(_parse(path), _SPEC, "")
        entries = {
            kind: [_entry(kind, table, f"{kind}[{n}]") for n, table in enumerate(top.get(kind, []), 1)]
            for kind in _KEYS
        }
        spec = Spec(
            path,
            top.get("title", "Tunehouse report"),
            [Section(**table) for table in entries["section"]],
            [Alert(**table) for table in entries["alert"]],
            Webhook(**_checked(top.get("webhook", {}), _WEBHOOK, "webhook.")),
        )
        if not spec.entries:
            raise UsageError("it has no [[section]] and no [[alert]]. See: tunehouse report --show-spec")
        _check_names(spec.sections)
        _check_names(spec.alerts)
        for entry in spec.entries:
            _check_query(entry, questions)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None
    return spec


def _parse(path: Path) -> Table:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UsageError(f"the spec cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise UsageError(f"this is not TOML: {error}.") from None


@cache
def _built_in(kind: str) -> dict[str, Table]:
    return {table["name"]: table for table in _parse(OVERVIEW)[kind]}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _unknown(key: str, what: str, word: str, known: Iterable[str]) -> UsageError:
    hint = did_you_mean(word, known) or f" There are: {', '.join(known)}."
    return UsageError(f'{key}: there is no {what} "{word}".{hint}')


def _checked(table: Table, kinds: Mapping[str, Kind], prefix: str) -> Table:
    for key, value in table.items():
        if key not in kinds:
            raise _unknown(prefix + key, "key", key, kinds)
        expected, test = kinds[key]
        if not test(value):
            raise UsageError(f"{prefix}{key}: must be {expected}.")
    return {key: _listed(value) if kinds[key] is _COLUMNS else value for key, value in table.items()}


def _entry(kind: str, table: Table, place: str) -> Table:
    table = _checked(table, _KEYS[kind], f"{place}.")
    if use := table.pop("use", None):
        if use not in _built_in(kind):
            raise _unknown(f"{place}.use", f"built-in {kind}", use, _built_in(kind))
        base = _checked(_built_in(kind)[use], _KEYS[kind], "")
        params = table.get("params", {})
        if params:
            # The question knows better why it is empty: a filter may match nothing.
            base.pop("empty", None)
        if table.get("query", base.get("query")) != base.get("query"):
            base = {key: value for key, value in base.items() if key not in ("stays_open", "answer")}
        each = [{k: v for k, v in varied.items() if k not in params} for varied in base.get("each", [])]
        each = [varied for index, varied in enumerate(each) if varied and varied not in each[:index]]
        table = base | {"each": each} | table | {"params": base.get("params", {}) | params}
    if ("query" in table) == ("sql" in table):
        raise UsageError(f"{place}: give one of query (a saved question), sql and use (a built-in {kind}).")
    if "chart" in table:
        table["chart"] = _chart(table["chart"], f"{place}.chart")
    title = table.get("title") or table.get("name") or table.get("query")
    if title is None:
        raise UsageError(f"{place}.title: is missing.")
    name = re.sub(r"[^a-z0-9]+", "_", title.lower())[:60].strip("_") or re.sub(r"\W", "", place)
    return {"place": place, "name": name, "title": title} | table


def _chart(table: Table, place: str) -> Chart:
    kind = str(table.get("kind", ""))
    if kind not in _CHARTS:
        raise _unknown(f"{place}.kind", "kind of chart", kind, _CHARTS)
    needed, optional = _CHARTS[kind]
    table = _checked(table, {"kind": _TEXT, "limit": _COUNT} | needed | optional, f"{place}.")
    for key in needed:
        if key not in table:
            raise UsageError(f"{place}.{key}: is missing. A {kind} chart needs {', '.join(needed)}.")
    table["value"] = _listed(table.get("value", []))
    return Chart(**table)


def _check_names(entries: Iterable[Entry]) -> None:
    first: dict[str, Entry] = {}
    for entry in entries:
        if (other := first.setdefault(entry.name, entry)) is not entry:
            raise UsageError(
                f'{entry.place}.name: {other.place} is "{entry.name}" too. Give them different names.'
            )
        if isinstance(entry, Section) and entry.name.startswith("alert-"):
            raise UsageError(f'{entry.place}.name: "alert-" starts the names of the alerts\' files.')


def _check_query(entry: Entry, questions: Mapping[str, SavedQuery]) -> None:
    if isinstance(entry, Section) and entry.finding and entry.query not in FINDINGS:
        raise UsageError(f"{entry.place}.finding: only these queries have one: {', '.join(FINDINGS)}.")
    if isinstance(entry, Alert) and entry.stays_open and entry.query != "regressions":
        raise UsageError(f"{entry.place}.stays_open: goes only with the query regressions.")
    if entry.query is None:
        if entry.params or entry.each:
            raise UsageError(f"{entry.place}.{'each' if entry.each else 'params'}: goes with query, not sql.")
        return
    if entry.query not in questions:
        raise _unknown(f"{entry.place}.query", "question", entry.query, questions)
    for call in entry.calls:
        try:
            questions[entry.query].bind(
                {name: "2026-01-01" if value == LAST_REPORT else value for name, value in call.items()}
            )
        except UsageError as error:
            raise UsageError(f"{entry.place}.params{' or each' if entry.each else ''}: {error}") from None
