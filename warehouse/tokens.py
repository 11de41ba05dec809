"""SQL as DuckDB's own tokenizer splits it, for the checks that must not wait for sqlglot to load."""

from itertools import pairwise
from typing import NamedTuple

import duckdb


class Token(NamedTuple):
    # A name or keyword in lower case and without quotes, or an operator. A string is `'`.
    text: str
    is_keyword: bool
    # In bytes of UTF-8.
    start: int


def tokens(sql: str) -> list[Token]:
    """Every token but the comments."""
    data = sql.encode(errors="replace")
    found = []
    for (start, kind), (end, _) in pairwise([*duckdb.tokenize(data.decode()), (len(data), None)]):
        if kind == duckdb.token_type.string_const:
            found.append(Token("'", False, start))
        elif kind != duckdb.token_type.comment:
            text = data[start:end].decode(errors="replace").strip().strip('"').lower()
            found.append(Token(text, kind == duckdb.token_type.keyword, start))
    return found


def table_calls(found: list[Token]) -> list[str]:
    """The names that are called, but for those that plainly name a step of a WITH or a table's alias."""
    texts = [token.text for token in found]
    return [
        name
        for index, (name, after) in enumerate(pairwise(texts))
        if after == "(" and index and texts[index - 1] not in ("as", "with", "recursive", "select")
    ]
