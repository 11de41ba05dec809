"""Run a user's own SQL."""

import duckdb

from ingest.errors import UsageError
from warehouse.answers import Answer
from warehouse.session import Params, Session, sql_errors

_READS = (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)


def run_sql(session: Session, text: str, params: Params = None) -> Answer:
    with sql_errors():
        statements = session.connection.extract_statements(text)
    if len(statements) != 1 or statements[0].type not in _READS:
        raise UsageError("Give one query. `sql` only reads; to save the rows, use --output FILE.")
    return Answer(session.select(text, params))
