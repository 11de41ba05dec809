"""The parts that list the columns of a configuration. They are written from the schema, so no file has a list."""

from collections.abc import Iterable, Mapping

from ingest.errors import UsageError, did_you_mean
from ingest.schema import Column
from ingest.schema.runs import CONFIGURATION
from warehouse.sqlfiles.includes import fill
from warehouse.sqlfiles.quoting import SQL_TYPES, literal

_COLUMNS = {column.name: column for column in CONFIGURATION}
_PARAMETER_TYPES = {"text": "TEXT", "int": "INTEGER", "float": "DOUBLE", "bool": "BOOLEAN"}
# Every answer that shows a setup has these as columns.
_NAMES_A_ROW = ("model", "method", "gpu_model", "is_published")
_WORDS = {"true": "'true', '1', 'on', 'yes'", "false": "'false', '0', 'off', 'no'"}


def each_column(arguments: Mapping[str, str]) -> str:
    """`{{ each_column(sql=..., except=[a, b]) }}`: the SQL once for each column, with commas between.

    In it `$column` is the column, `$name` its name as a text, and `$type` its SQL type.
    """
    if "sql" not in arguments or arguments.keys() - {"sql", "except"}:
        raise UsageError('The part "each_column" takes the argument "sql", and may take "except".')
    return ",\n".join(
        fill(
            arguments["sql"], {"column": each.name, "name": literal(each.name), "type": SQL_TYPES[each.type]}
        )
        for each in _without(arguments.get("except", "").strip("[]").replace(",", " ").split())
    )


def _without(names: list[str]) -> list[Column]:
    for name in set(names) - _COLUMNS.keys():
        raise UsageError(f'"{name}" is not a column of a configuration.{did_you_mean(name, _COLUMNS)}')
    return [column for column in CONFIGURATION if column.name not in names]


def _as_text(column: Column, value: str) -> str:
    return value if column.type == "text" else f"CAST({value} AS TEXT)"


def _absent(column: Column) -> str | None:
    return _filled(_COLUMNS[column.absent]) if column.absent in _COLUMNS else column.absent


def _filled(column: Column) -> str:
    return f"coalesce({column.name}, {_absent(column)})" if column.absent else column.name


def _stated(column: Column) -> str:
    """NULL where the value says no more than its absence does."""
    return f"nullif({column.name}, {_absent(column)})" if column.absent else column.name


def _normalised(column: Column) -> str:
    value = _stated(column) if column.type == "text" else _filled(column)
    return f"CASE WHEN {column.applies_if} THEN {value} END" if column.applies_if else value


def _fact(column: Column) -> str:
    return f"'{column.name}=' || {_as_text(column, _stated(column))}"


def _facts_but_axis(columns: Iterable[Column]) -> str:
    return _joined(
        f"CASE WHEN $axis NOT IN ({', '.join(map(literal, (each.name, *each.follows)))}) THEN {_fact(each)} END"
        for each in columns
    )


def _joined(texts: Iterable[str]) -> str:
    return "concat_ws(\n    chr(31),\n    " + ",\n    ".join(texts) + "\n)"


def _case(subject: str, branches: Iterable[str], otherwise: str) -> str:
    return "\n    ".join([f"CASE {subject}".strip(), *branches, f"ELSE {otherwise}"]) + "\nEND"


def _spellings(column: Column) -> Iterable[str]:
    meanings = {literal(value): words for value, words in _WORDS.items()} if column.type == "bool" else {}
    if column.absent and column.absent not in _COLUMNS and column.type != "bool":
        off = ", 'false'" if column.type == "text" else ""
        meanings[literal(column.absent.strip("'"))] = f"'unset', 'off', 'none', 'null'{off}"
    for value, words in meanings.items():
        yield f"WHEN $axis = '{column.name}' AND lower($given) IN ({words}) THEN {value}"


def _filters() -> str:
    lines, conditions = [], []
    for column in CONFIGURATION:
        name, or_also = column.name, f" OR NOT ({column.applies_if})" if column.applies_if else ""
        if column.type == "text" and column.absent:
            # A switch whose value is a list can be asked for as just on or off.
            for words, test in ((_WORDS["true"], "IS NOT NULL"), (f"{_WORDS['false']}, 'none'", "IS NULL")):
                or_also += f" OR lower(${name}) IN ({words}) AND {name} {test}"
        lines.append(f"-- param {name} {_PARAMETER_TYPES[column.type]} = NULL: only this {name}\n")
        conditions.append(f"(${name} IS NULL OR {_filled(column)} = ${name}{or_also})")
    return "".join(lines) + "\nAND ".join(conditions)


def _blank(column: Column) -> str:
    """What stands for a value that is not given."""
    if column.absent in _COLUMNS:
        return _unless_ignored(_COLUMNS[column.absent])
    return column.absent if column.absent and column.type != "text" else "NULL"


def _unless_ignored(column: Column) -> str:
    named = " OR ".join(
        f"{{{{ is_ignored(name='{name}') }}}}" for name in (column.name, *column.ignored_with)
    )
    is_ignored = f"({named}) AND NOT list_contains($keep, '{column.name}')" if column.ignored_with else named
    return f"CASE WHEN {is_ignored} THEN {_blank(column)} ELSE {column.name} END"


def generated_parts() -> dict[str, str]:
    """The text of each part, by the path that its file would have in `queries/parts`."""
    changed = [column for column in CONFIGURATION if _normalised(column) != column.name]
    setup = [column for column in CONFIGURATION if not column.is_size and not column.applies_if]
    conditional = [column for column in CONFIGURATION if column.applies_if]
    listed = ", ".join(_COLUMNS).replace("dtype,", "dtype, dtype_family,", 1)
    parts = {
        "filters/column_filters": (
            "A condition: a filter on each column of a configuration.",
            _filters(),
        ),
        "filters/axis_applies": (
            "A condition: $axis can have an effect on the row. RoCE has none on one node.",
            _case("$axis", (f"WHEN '{each.name}' THEN {each.applies_if}" for each in conditional), "true"),
        ),
        "keys/configuration_names": (
            "A list: the names of the columns that a configuration can differ in.",
            f"[{', '.join(map(literal, _COLUMNS))}]",
        ),
        "keys/columns_key": (
            "Text that is equal for rows that agree in every column of a configuration.",
            _joined(map(_fact, CONFIGURATION)),
        ),
        "keys/setup_columns_key": (
            "The part of `setup_key` that columns hold.",
            _facts_but_axis(setup),
        ),
        "keys/size_columns_key": (
            "The GPUs, nodes, length and batch as `name=value` texts, without $axis and what follows it.",
            _facts_but_axis(column for column in CONFIGURATION if column.is_size),
        ),
        "keys/shown_columns_key": (
            "The part of `setup_text` that columns other than the sizes hold.",
            _joined(
                _fact(column)
                for column in CONFIGURATION
                if not column.is_size and column.name not in _NAMES_A_ROW
            ),
        ),
        "keys/value_of": (
            "The value, as text, of the column or setting that $name names. A missing setting is `unset`.",
            _case(
                "$name",
                (f"WHEN '{each.name}' THEN {_as_text(each, _filled(each))}" for each in CONFIGURATION),
                "coalesce(settings[$name], 'unset')",
            ),
        ),
        "keys/as_axis_value": (
            "A user's text $given for a value of $axis, as `value_of` spells it.",
            _case(
                "",
                [
                    *(branch for column in CONFIGURATION for branch in _spellings(column)),
                    "WHEN lower($given) IN ('true', 'false', 'none') THEN lower($given)",
                ],
                "$given",
            ),
        ),
        "steps/configuration_columns": ("For a SELECT: the columns of a configuration.", listed),
        "steps/columns_not_ignored": (
            "For a REPLACE: the columns of a configuration, each with one value in all rows if it is ignored.",
            ",\n".join(f"{_unless_ignored(each)} AS {each.name}" for each in CONFIGURATION),
        ),
        "steps/normalised_columns": (
            "For a REPLACE: the columns of a configuration, with one spelling for each meaning.",
            ",\n".join(f"{_normalised(each)} AS {each.name}" for each in changed),
        ),
    }
    return {path: f"-- {description}\n{sql}\n" for path, (description, sql) in parts.items()}
