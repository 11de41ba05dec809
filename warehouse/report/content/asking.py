"""Get the rows of a section or an alert, with the SQL and the command that repeat them."""

import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

from ingest.errors import TunehouseError, UsageError, did_you_mean
from ingest.options import as_text
from warehouse.ask.free_sql import run_sql
from warehouse.ask.hints.unmatched_filters import unmatched_filters
from warehouse.engine.session import sql_errors
from warehouse.report.content.answers import Answers, Call, Rows
from warehouse.report.content.model import E, Record, Result
from warehouse.report.content.wording import PLACEHOLDER_COLUMNS
from warehouse.report.spec import LAST_REPORT, Alert, Entry, Section, Spec
from warehouse.sqlfiles.includes import substitute
from warehouse.sqlfiles.quoting import literal
from warehouse.text.formats import distinct_names


class Asker:
    """Gives each entry of a spec its result.

    `options` end each command, and `last_report` is the value of `{last_report}`. Without `why_empty`, nobody
    needs to be told why a section has no rows.
    """

    def __init__(
        self,
        answers: Answers,
        options: Sequence[str] = (),
        last_report: str | None = None,
        why_empty: bool = True,
    ) -> None:
        self.session = answers.session
        self._options = options
        self._last_report = last_report
        self._why_empty = why_empty
        self._answers = answers

    def start(self, entry: Entry) -> None:
        """Begin on an entry's answers, while the caller goes on."""
        for call in self.calls(entry) if entry.query else ():
            self._answers.start(self._call(entry, call))

    def start_question(self, query: str) -> None:
        self._answers.start(Call(query, {}))

    def check_columns(self, spec: Spec) -> None:
        """Refuse a spec that names a column which its query lacks. No row is read."""
        for entry in spec.entries:
            columns = None
            # A query that fails is no fault of the spec: its section shows the error.
            with suppress(TunehouseError):
                if any(entry.named_columns()):
                    sql = self._sql(entry, self.calls(entry)[0]).removesuffix(";")
                    columns = run_sql(self.session, f"SELECT * FROM (\n{sql}\n) LIMIT 0").rows.columns
            if columns and (problem := _missing_column(entry, columns)):
                raise UsageError(f"{spec.path}: {problem}")

    def result(self, entry: E) -> Result[E]:
        calls = self.calls(entry)
        result = Result(entry, commands=[self._command(entry, call) for call in calls])
        result.sql = self._sql(entry, calls[0])
        try:
            self._fill(result, calls)
        except TunehouseError as error:
            return Result(entry, sql=result.sql, commands=result.commands, error=str(error))
        return result

    def records(self, query: str, call: Mapping[str, Any]) -> list[Record]:
        """The rows of a question, with those of the parameters that it takes."""
        answer = self._answers.get(Call(query, self._taken(query, call)))
        return [dict(zip(answer.columns, row, strict=True)) for row in answer.rows]

    def ask_again(self, result: Result[E], more: Mapping[str, Any]) -> Callable[[], list[Record]]:
        """Begin on a result's calls with more parameters, and return what waits for their rows."""
        entry, query = result.entry, str(result.entry.query)
        calls = [{**call, **more} for call in self.calls(entry) if self._answer(entry, call).rows]
        for call in calls:
            self._answers.start(Call(query, call))

        def records() -> list[Record]:
            rows = (call | row for call in calls for row in self.records(query, call))
            return Result(
                entry, result.columns, [tuple(map(row.get, result.columns)) for row in rows]
            ).records

        return records

    def is_shipped(self, query: str | None) -> bool:
        """A user's question may have taken a shipped one's name, with other columns."""
        return query is not None and self.session.question(query).is_shipped

    def calls(self, entry: Entry) -> list[dict[str, Any]]:
        filled = (
            {name: self._last_report if value == LAST_REPORT else value for name, value in call.items()}
            for call in entry.calls
        )
        return [{name: value for name, value in call.items() if value is not None} for call in filled]

    def _fill(self, result: Result[E], calls: list[dict[str, Any]]) -> None:
        entry = result.entry
        answers = [self._answer(entry, call) for call in calls]
        # Rows of different calls must be told apart.
        added = [name for name in entry.varied if name not in answers[0].columns]
        result.columns = [*added, *answers[0].columns]
        if problem := _missing_column(entry, result.columns):
            raise TunehouseError(problem)
        for call, answer in zip(calls, answers, strict=True):
            varied = tuple(call.get(name) for name in added)
            result.rows += [varied + row for row in answer.rows]
        # The page shows the first command and its SQL, which should be one that gives rows.
        first = next((index for index, answer in enumerate(answers) if answer.rows), 0)
        result.commands.insert(0, result.commands.pop(first))
        calls.insert(0, calls.pop(first))
        result.sql = self._sql(entry, calls[0])
        result.notes = _merged_notes(entry, answers) if isinstance(entry, Section) else []
        if entry.query:
            question = self.session.question(entry.query)
            result.descriptions = question.column_descriptions
            result.bound = [question.bind(call) for call in calls]
            # An alert whose filter matches nothing would be quiet for ever.
            if isinstance(entry, Alert) and self.session.snapshot.rows("sources"):
                notes = [n for call in result.bound for n in unmatched_filters(self.session, question, call)]
                if notes:
                    raise TunehouseError(f"{entry.place}.params: {' '.join(dict.fromkeys(notes))}")

    def _answer(self, entry: Entry, call: Mapping[str, Any]) -> Rows:
        if entry.query:
            return self._answers.get(self._call(entry, call))
        answer = run_sql(self.session, entry.sql or "")
        with sql_errors():
            return Rows(distinct_names(answer.rows.columns), answer.rows.fetchall(), answer.notes)

    def _call(self, entry: Entry, call: Mapping[str, Any]) -> Call:
        return Call(str(entry.query), call, isinstance(entry, Section), self._why_empty)

    def _sql(self, entry: Entry, call: Mapping[str, Any]) -> str:
        if entry.query is None:
            return (entry.sql or "").strip()
        question = self.session.question(entry.query)
        values = question.bind(call)
        return substitute(question.typed(question.answer_sql), lambda name: literal(values[name]))

    def command(self, query: str, call: Mapping[str, Any]) -> str:
        return shlex.join(
            ["tunehouse", "query", query, *_arguments(self._taken(query, call)), *self._options]
        )

    def _taken(self, query: str, call: Mapping[str, Any]) -> dict[str, Any]:
        return {name: call[name] for name in call if name in self.session.question(query).parameters}

    def _command(self, entry: Entry, call: Mapping[str, Any]) -> str:
        if entry.query:
            return self.command(entry.query, call)
        sql = (entry.sql or "").strip()
        # SQL that opens with a comment would be taken for an option.
        return shlex.join(["tunehouse", "sql", f" {sql}" if sql.startswith("-") else sql, *self._options])


def _arguments(call: Mapping[str, Any]) -> list[str]:
    return [f"{name}={as_text(value)}" for name, value in call.items()]


def _missing_column(entry: Entry, columns: list[str]) -> str | None:
    for key, column in entry.named_columns():
        is_phrase = key == "message" and PLACEHOLDER_COLUMNS.get(column, {column}).issubset(columns)
        if column not in columns and column not in entry.varied and not is_phrase:
            hint = did_you_mean(column, columns) or f" It has: {', '.join(columns)}."
            return f'{entry.place}.{key}: the query has no column "{column}".{hint}'
    return None


def _merged_notes(entry: Entry, answers: list[Rows]) -> list[str]:
    """A sentence that all calls share stands once; any other says which call it is from."""
    names = (" ".join(_arguments(varied)) for varied in entry.each or [{}])
    calls = dict(zip(names, answers, strict=True))
    filled = {name: _sentences(*answer.notes) for name, answer in calls.items() if answer.rows}
    if not filled or len(answers) == 1:
        return answers[0].notes
    shared = set.intersection(*map(set, filled.values()))
    own = ((name, [text for text in texts if text not in shared]) for name, texts in filled.items())
    notes = [f"{name}: {' '.join(texts)}" for name, texts in own if texts]
    notes += [
        " ".join(sentence for sentence in _sentences(note) if sentence in shared)
        for note in calls[next(iter(filled))].notes
    ]
    if lacking := [name for name in calls if name not in filled]:
        notes.append(f"No rows for {', '.join(lacking)}.")
    return list(filter(None, notes))


def _sentences(*notes: str) -> list[str]:
    return [sentence for note in notes for sentence in re.split(r"(?<=\.) (?=[A-Z])", note)]
