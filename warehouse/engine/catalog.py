"""The DuckDB statements that make a snapshot's views, macros and comments."""

from collections.abc import Iterator

from ingest.schema import TABLES
from ingest.vocabulary import names
from ingest.vocabulary.facts import facts
from warehouse.sqlfiles.definitions import views
from warehouse.sqlfiles.includes import substitute
from warehouse.sqlfiles.parameters import COUNT_SUFFIXES
from warehouse.sqlfiles.questions import SavedQuery
from warehouse.sqlfiles.quoting import SQL_TYPES, identifier, literal
from warehouse.store.snapshot import Snapshot

# `stored` has each table as it is in Parquet; `shipped`, the reference facts; `internal`, the macros' parts.
SCHEMAS = ";".join(f"CREATE SCHEMA IF NOT EXISTS {name}" for name in ("stored", "shipped", "internal"))


def create_view(name: str, snapshot: Snapshot, is_bound: bool = True) -> str:
    """The statement for a view, a `stored.` table or a `shipped.` one.

    Each query binds a view again, so one that is only to be queried need not be bound when it is made.
    """
    schema, _, table = name.rpartition(".")
    sql = (
        views()[name].sql
        if not schema
        else _stored(table, snapshot)
        if schema == "stored"
        else shipped(table)
    )
    return f"CREATE OR REPLACE VIEW {name}{'' if is_bound else ' WITH (defer_binding)'} AS {sql}\n"


def file_pattern(path: str) -> str:
    """A path that DuckDB reads as itself, even with `[` or `*` in it."""
    return literal("".join(f"[{letter}]" if letter in "[*?" else letter for letter in path))


def _stored(table: str, snapshot: Snapshot) -> str:
    """A map `settings` is also given as `settings_json`: text that is equal for equal maps."""
    by_layout: dict[str, list[str]] = {}
    for part in snapshot.parts(table):
        by_layout.setdefault(part.columns, []).append(file_pattern(str(snapshot.root / part.path)))
    selects = []
    for layout, files in (by_layout or {"": []}).items():
        present, columns = set(layout.split(",")), []
        for name, column in TABLES[table].columns.items():
            value = identifier(name) if name in present else f"CAST(NULL AS {SQL_TYPES[column.type]})"
            if column.type == "map":
                columns.append(f"{value} AS {name}_json")
                value = f"CAST(CAST({value} AS JSON) AS MAP(VARCHAR, VARCHAR))"
            columns.append(value if value == identifier(name) else f"{value} AS {identifier(name)}")
        rows = (
            f"FROM read_parquet([{', '.join(files)}], hive_partitioning = false)" if files else "WHERE false"
        )
        selects.append(f"SELECT {', '.join(columns)} {rows}")
    return " UNION ALL ".join(selects)


def shipped(table: str) -> str:
    """The reference facts of a table, as a query that needs no file. A text for each column binds fastest."""
    columns = []
    for column in TABLES[table].own_columns:
        cells = [row.get(column.name) or "" for row in facts(table)]
        text = literal("\t".join(cells))
        value = f"nullif(unnest(string_split({text}, chr(9))), '')" if any(cells) else "NULL"
        columns.append(f"CAST({value} AS {SQL_TYPES[column.type]}) AS {column.name}")
    return f"SELECT {', '.join(columns)}"


def argument_macros() -> Iterator[str]:
    """`ingest.vocabulary.names.canonical` and the parsing of a COUNT, for the arguments of the questions' macros."""
    model = "lower(spelling)"
    for pattern, replacement in names.MODEL_RULES:
        model = f"regexp_replace({model}, {literal(pattern)}, {literal(replacement)}, 'g')"
    yield (
        "CREATE MACRO internal.canonical_model(spelling) AS "
        f"CASE WHEN regexp_matches(lower(spelling), {literal(names.KNOWN_MODEL)}) "
        f"THEN {model} ELSE lower(spelling) END"
    )
    for column in names.NAMED_COLUMNS[1:]:
        known = names.spellings(column)
        keys, values = (literal("\t".join(side)) for side in (known, known.values()))
        key = f"regexp_replace(lower(spelling), {literal(names.NOT_KEY)}, '', 'g')"
        found = f"string_split({values}, chr(9))[list_position(string_split({keys}, chr(9)), {key})]"
        yield f"CREATE MACRO internal.canonical_{column}(spelling) AS coalesce({found}, spelling)"
    scaled = " ".join(
        f"WHEN '{suffix}' THEN CAST(left(written, -1) AS DOUBLE) * {factor:e}"
        for suffix, factor in COUNT_SUFFIXES.items()
    )
    yield (
        "CREATE MACRO internal.parse_count(written) AS "
        f"CASE upper(right(written, 1)) {scaled} ELSE CAST(written AS DOUBLE) END"
    )


def question_macro(query: SavedQuery) -> list[str]:
    """A table macro whose parameters are named like columns.

    DuckDB would take a column of such a name for the parameter, so the body is an inner macro with other
    names. The outer one is made while the inner is still empty, since DuckDB checks for the clash only then.
    """
    parameters = query.parameters.values()
    outer, inner = identifier(query.name), f"internal.{identifier(query.name + '_body')}"
    signature = f"{inner}({', '.join(f'_{each.name}_' for each in parameters)})"
    defaults = ", ".join(f"{identifier(each.name)} := NULL" for each in parameters)
    arguments = ", ".join(parameter.macro_argument() for parameter in parameters)
    body = substitute(query.typed(query.answer_sql), lambda name: f"_{name}_")
    return [
        f"CREATE MACRO {signature} AS TABLE SELECT 1",
        f"CREATE MACRO {outer}({defaults}) AS TABLE FROM {inner}({arguments})",
        f"CREATE OR REPLACE MACRO {signature} AS TABLE {body}\n",
        f"COMMENT ON MACRO TABLE {outer} IS {literal(query.description)}",
    ]


def drop_question_macro(query: SavedQuery) -> str:
    names = (identifier(query.name), f"internal.{identifier(query.name + '_body')}")
    return ";".join(f"DROP MACRO TABLE IF EXISTS {name}" for name in names)


def comments(view: str, columns: list[str]) -> Iterator[str]:
    definition = views()[view]
    yield f"COMMENT ON VIEW {view} IS {literal(definition.description)}"
    for column in columns:
        if text := definition.column_descriptions.get(column):
            yield f"COMMENT ON COLUMN {view}.{identifier(column)} IS {literal(text)}"
