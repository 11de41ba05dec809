"""Run a user's own SQL."""

from warehouse.answers import Answer
from warehouse.read_only import require_one_query
from warehouse.session import Params, Session, sql_errors
from warehouse.unknown_names import name_hints


def run_sql(session: Session, text: str, params: Params = None) -> Answer:
    with sql_errors():
        require_one_query(session.connection, text)
    with name_hints(session, text):
        return Answer(session.select(text, params))
