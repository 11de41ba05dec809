"""Write a snapshot for another engine: plain Parquet files, and the views as CREATE VIEW statements."""

import re
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from sqlglot import exp

from ingest.errors import UsageError
from ingest.files.own_output import EXPORT_OPENING, EXPORT_SCRIPT, EXPORTED
from warehouse.dialects.translate import WRITTEN, TranslationError, flat_name
from warehouse.dialects.translate.flatten import flatten
from warehouse.dialects.translate.to_others import ToOther
from warehouse.dialects.translate.to_spark import ToSpark
from warehouse.dialects.translate.to_spark.values import file_path, string
from warehouse.engine.catalog import file_pattern
from warehouse.engine.session import Session, sql_errors
from warehouse.sqlfiles.definitions import views, with_inputs
from warehouse.sqlfiles.quoting import QUOTED, literal

_TESTED = ("duckdb", "spark", "postgres")


@dataclass
class Export:
    folder: Path
    # The rows of each view.
    rows: dict[str, int] = field(default_factory=dict)
    # Views whose statement only reads their exported rows, and why.
    not_translated: dict[str, str] = field(default_factory=dict)


def export(session: Session, folder: Path, dialect: str = "duckdb") -> Export:
    """`views/` has each public view's rows, and `tables/` what the statements of `views.sql` compute them from."""
    if dialect not in WRITTEN:
        raise UsageError(f'The dialect is one of {", ".join(WRITTEN)}, not "{dialect}".')
    folder = folder.expanduser().resolve()
    _require_free(folder, session.snapshot.root)
    done = Export(folder)
    public = [name for name in views() if not name.startswith("_")]
    relations = with_inputs(public)
    folder.mkdir(parents=True, exist_ok=True)
    # An export that fails leaves the one before it as it was.
    with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as partial, sql_errors():
        draft = Path(partial)
        session.make_views(relations)
        statements = [_heading(session, dialect)]
        for name in relations:
            if name in views():
                statements += _create_view(session, name, dialect, done)
            else:
                statements.append(_create_table(name, folder, dialect))
            if name in public or name in done.not_translated or name not in views():
                (path := draft / _file(name)).parent.mkdir(exist_ok=True)
                (count,) = session.connection.execute(
                    f"COPY (FROM {name}) TO {literal(str(path))}"
                ).fetchall()[0]
                done.rows |= {name: count} if name in public else {}
        (draft / EXPORT_SCRIPT).write_text("\n\n".join(statements) + "\n", encoding="utf-8")
        for name in EXPORTED:
            shutil.rmtree(folder / name, ignore_errors=True)
            (draft / name).replace(folder / name)
    return done


def _require_free(folder: Path, warehouse: Path) -> None:
    if folder.is_relative_to(warehouse):
        raise UsageError(f"{folder} belongs to the warehouse. Export to another folder.")
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file. Give a folder.")
    script = (
        (folder / EXPORT_SCRIPT).read_text(errors="replace") if (folder / EXPORT_SCRIPT).is_file() else ""
    )
    # The script names each file that was written with it.
    written = {f"{word}.parquet" for word in re.findall(r"\w+", script)}
    others = [
        path for part in ("tables", "views") for path in (folder / part).glob("*") if path.name not in written
    ]
    is_taken = any((folder / name).exists() for name in EXPORTED)
    if others or (is_taken and not script.startswith(EXPORT_OPENING)):
        raise UsageError(
            f"{folder} has a {EXPORT_SCRIPT}, tables or views that no export wrote. Give another folder."
        )


def _file(relation: str) -> str:
    return f"{'views' if relation in views() else 'tables'}/{flat_name(relation)}.parquet"


def _heading(session: Session, dialect: str) -> str:
    text = f"{EXPORT_OPENING}, snapshot {session.snapshot.number}, in the dialect of {dialect}."
    if dialect not in _TESTED:
        text += (
            f"\n-- No test runs these statements on {dialect}. Check each view against its file in views/."
        )
    return text


def _create_table(relation: str, folder: Path, dialect: str) -> str:
    name = f"exported_{relation}" if relation in views() else flat_name(relation)
    path = folder / _file(relation)
    if dialect == "duckdb":
        rows = f"read_parquet({file_pattern(str(path))}, hive_partitioning = false)"
        return f"CREATE OR REPLACE VIEW {name} AS FROM {rows};"
    if dialect == "spark":
        return f"CREATE TABLE IF NOT EXISTS {name} USING parquet OPTIONS (path {string(file_path(path))});"
    return f"-- Load {_file(relation)} as the table {name}."


def _create_view(session: Session, name: str, dialect: str, done: Export) -> list[str]:
    quoted = exp.to_identifier(name, quoted=True).sql(dialect)
    lead = f"-- {views()[name].description}\nCREATE OR REPLACE VIEW {quoted} AS\n"
    if dialect == "duckdb":
        return [f"{lead}{_with_flat_names(views()[name].sql)}\n;"]
    try:
        tree, _ = flatten(session, views()[name].sql)
        rewriter = ToSpark(session, pretty=True) if dialect == "spark" else ToOther(session, dialect)
        return [f"{lead}{rewriter(tree)};"]
    except TranslationError as error:
        done.not_translated[name] = str(error)
        table = exp.to_identifier(f"exported_{name}", quoted=True).sql(dialect)
        copy = (
            f"-- {' '.join(str(error).split())} So it shows the exported rows.\n{lead}SELECT * FROM {table};"
        )
        return [_create_table(name, done.folder, dialect), copy]


def _with_flat_names(sql: str) -> str:
    return re.sub(
        rf"{QUOTED}|\b(?:stored|shipped)\.\w+", lambda m: flat_name(m[0]) if m[0][0] == "s" else m[0], sql
    )
