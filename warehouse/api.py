"""The Python interface. It does the same work as the commands."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ingest.errors import UsageError
from warehouse.store import snapshot as snapshots
from warehouse.store.location import PathLike, locate

# Heavy modules are imported by the methods that need them, so that each command starts quickly.
if TYPE_CHECKING:
    import polars as pl

    from warehouse.ask.answers import Answer
    from warehouse.dialects.export import Export
    from warehouse.engine.session import Params, Session
    from warehouse.record.sweep import Measurement
    from warehouse.report import Report
    from warehouse.report.gate import GateResult
    from warehouse.store.remote.mirror import Mirror
    from warehouse.write.load.result import IngestResult
    from warehouse.write.maintain.remove import Removal
    from warehouse.write.maintain.repair import Findings

_T = TypeVar("_T")
ENGINES = ("duckdb", "spark")


def _log(text: str) -> None:
    import logging

    logging.getLogger("tunehouse").warning(text)


class Warehouse:
    """A warehouse in a folder or a bucket: `path`, else TUNEHOUSE_DIR, else ./tunehouse-data.

    The first write makes it. `as_of` makes queries read an earlier snapshot, `queries` is a folder of saved
    questions, and `notify` receives warnings (by default, the logger `tunehouse` does). With `engine="spark"`,
    queries run on Spark: at `spark_address`, else TUNEHOUSE_SPARK_ADDRESS, else on this machine.
    """

    def __init__(
        self,
        path: PathLike | None = None,
        *,
        as_of: int | str | None = None,
        queries: PathLike | None = None,
        engine: str = "duckdb",
        spark_address: str | None = None,
        notify: Callable[[str], None] = _log,
    ) -> None:
        if engine not in ENGINES:
            raise UsageError(f'The engine is {" or ".join(ENGINES)}, not "{engine}".')
        if spark_address and engine != "spark":
            raise UsageError("A Spark address needs the Spark engine. Add: --engine spark")
        place = locate(path)
        self.address = str(place)
        self.mirror: Mirror | None = None
        if isinstance(place, str):
            from warehouse.store.remote import mirror

            self.mirror = mirror.Mirror(place)
            place = self.mirror.root
        # For a bucket, this is its local copy.
        self.path = place
        self.as_of = as_of
        self.engine = engine
        self.spark_address = spark_address
        self.notify = notify
        self._queries = Path(queries) if queries else None

    def __repr__(self) -> str:
        return f"Warehouse({self.address!r})"

    def change(self, work: Callable[[Path], _T], **needs: Any) -> _T:
        """Do a write, which takes a folder. In a bucket it may be done again; `needs` is as for `publishing.write`."""
        if self.mirror is None:
            return work(self.path)
        from warehouse.store.remote import publishing

        return publishing.write(self.mirror, work, **needs)

    def ingest(
        self,
        *paths: PathLike,
        examples: bool = False,
        replace: bool = False,
        strict: bool = False,
        dry_run: bool = False,
        reset_options: bool = False,
        on_progress: Callable[[int, int], None] = lambda done, total: None,
        **options: Any,
    ) -> "IngestResult":
        """Load files, folders or globs; with none, those loaded before.

        The options are `map`, `set`, `override` and `extract` (dicts), `decimal`, `date_order`, `timezone`
        and `columns`.
        """
        from ingest.options import Options
        from warehouse.write.load.ingest import ingest
        from warehouse.write.load.plan import Request

        names = tuple(map(str, paths))
        request = Request(
            names, Options.parse(options), examples, replace, strict, dry_run, reset_options, on_progress
        )
        return self.change(lambda root: ingest(root, request, self.notify), reads_stdin="-" in names)

    def run(
        self,
        command: Sequence[str],
        *,
        name: str | None = None,
        set: Mapping[str, object] | None = None,
        vary: Mapping[str, Sequence[object]] | None = None,
        rows: PathLike | None = None,
        repeat: int | None = None,
        until_steady: bool = False,
        max_seconds: float | None = None,
        out: PathLike = "tunehouse-runs",
        ingest: bool = True,
        dry_run: bool = False,
    ) -> "Measurement":
        """Run a command or its variants, record each in a folder under `out`, and load them. `rows` is `--from`."""
        from warehouse.record.measure import RunRequest, measure
        from warehouse.record.one_run import Limits

        limits, file = Limits(until_steady, max_seconds), Path(rows) if rows else None
        return measure(
            self,
            RunRequest(
                command, name, set or {}, vary or {}, file, repeat, Path(out), limits, ingest, dry_run
            ),
        )

    def remove(self, *paths: PathLike) -> "Removal":
        """Take back what those sources brought, except rows that another source also holds."""
        from warehouse.write.maintain.remove import remove

        return self.change(lambda root: remove(root, list(map(str, paths)), self.notify))

    def exclude(self, *run_ids: str, reason: str) -> None:
        """Leave runs out of every answer. They stay in `runs`."""
        from warehouse.write.maintain.exclude import exclude

        self.change(lambda root: exclude(root, list(run_ids), reason, self.notify))

    def include(self, *run_ids: str) -> None:
        """Undo `exclude`."""
        from warehouse.write.maintain.exclude import exclude

        self.change(lambda root: exclude(root, list(run_ids), None, self.notify))

    def accept(self, *names: str, reason: str, spec: PathLike | None = None) -> list[str]:
        """Stop the report's alert for open slow-downs, named by id, model, day or version, or `all`."""
        from warehouse.report.accepting import accept

        return accept(self, names, reason, spec)

    def reopen(self, *names: str) -> int:
        """Undo `accept`, by id or model, or `all`. Returns the number of slow-downs."""
        from warehouse.write.maintain.accept import reopen

        return self.change(lambda root: reopen(root, names, self.notify))

    def rollback(self, to: int | str | None = None) -> int:
        """Go back to a snapshot, by default the one before the newest. Returns its number."""
        from warehouse.write.maintain.rollback import rollback

        earlier = None
        if self.mirror:
            # Settled now, so that a second try does not undo another writer's change instead.
            to = self.mirror.pull().number - 1 if to is None else to
            earlier = None if str(to) in ("0", "-1") else self.mirror.as_of(to)
        return self.change(
            lambda root: rollback(root, earlier.number if earlier else to, self.notify), earlier=earlier
        )

    def snapshot(self) -> snapshots.Snapshot:
        return self.mirror.as_of(self.as_of) if self.mirror else snapshots.as_of(self.path, self.as_of)

    def history(self) -> list[snapshots.Snapshot]:
        """The snapshots that are kept, oldest first."""
        return self.mirror.history() if self.mirror else snapshots.history(self.path)

    def check(self, repair: bool = False) -> "Findings":
        """Test every file's checksum and every check. `repair` drops damaged files."""
        from warehouse.write.maintain import repair as checking

        if repair:
            return self.change(lambda root: checking.repair(root, self.notify), as_stored=True)
        if self.as_of is None:
            return self.change(lambda root: checking.check(snapshots.current(root)), as_stored=True)
        return checking.check(self.snapshot())

    def query_folders(self) -> list[Path]:
        from warehouse.sqlfiles.questions import user_folders

        return user_folders(self.path, self._queries)

    def session(self) -> "Session":
        """A connection that sees one snapshot for as long as it is open."""
        from warehouse.engine import shell_file
        from warehouse.engine.session import Session

        snapshot = self.snapshot()
        if self.as_of is None:
            shell_file.refresh(snapshot)
        if self.engine == "spark":
            from warehouse.dialects.spark.session import SparkSession

            return SparkSession(snapshot, self.query_folders(), self.spark_address)
        return Session(snapshot, self.query_folders(), keeps_views=True)

    def sql(
        self, text: str, params: "Params" = None, *, dialect: str = "duckdb", warn: bool = True
    ) -> "pl.DataFrame":
        """Run a query, with values for its `?` or `$name` placeholders.

        `dialect` is what it is written in. Warnings of SQL that may mislead go to `notify`, unless `warn` is off.
        """
        from warehouse.ask.free_sql import run_sql

        with self.session() as session:
            return self._frame(run_sql(session, text, params, dialect, warn))

    def query(self, name: str, /, **params: object) -> "pl.DataFrame":
        """Answer a saved question. A filter that matches nothing is told to `notify`."""
        from warehouse.ask.answers import ask

        with self.session() as session:
            return self._frame(ask(session, name, params, with_notes=False))

    def _frame(self, answer: "Answer") -> "pl.DataFrame":
        for note in answer.notes:
            self.notify(note)
        return answer.frame()

    def notes(self, name: str, /, **params: object) -> list[str]:
        """What the answer to a saved question rests on, or why it is empty."""
        from warehouse.ask.answers import ask

        with self.session() as session:
            return ask(session, name, params).notes

    def explain(self, run: str) -> "tuple[pl.DataFrame, list[str]]":
        """A run's rows of `run_facts`, and sentences on its rate and any doubt. `run` is its id, name or folder."""
        from warehouse.ask.explain import explain

        with self.session() as session:
            answer = explain(session, run)
            return answer.frame(), answer.notes

    def report(
        self, spec: PathLike | None = None, out: PathLike = "report", *, send: bool = True
    ) -> "Report":
        """Write the report of a TOML spec, by default the overview, to the folder `out`."""
        from warehouse.report import write_report

        return write_report(self, spec, out, send=send)

    def gate(self, baseline: str, candidate: str, **params: object) -> "GateResult":
        """Whether a candidate is worse than its baseline, each given as `KEY=VALUE`: see the result's `passed`.

        The parameters are `threshold_pct`, `metric`, `ignore` and the filters. If nothing can be compared, it raises.
        """
        from warehouse.report.gate import run_gate

        with self.session() as session:
            return run_gate(session, baseline, candidate, params)

    def export(self, folder: PathLike, dialect: str = "duckdb") -> "Export":
        """Write the views as plain Parquet, with their CREATE VIEW statements in a dialect."""
        from warehouse.dialects.export import export

        with self.session() as session:
            return export(session, Path(folder), dialect)

    def status(self) -> Mapping[str, object]:
        """What is in the warehouse."""
        from warehouse.ask.status import status

        with self.session() as session:
            return {"path": self.address} | status(session)
