"""`tunehouse diff`."""

from pathlib import Path

import click

from warehouse.api import Warehouse
from warehouse.cli.common import reading, show, with_output


@click.command()
@click.argument("a")
@click.argument("b")
@with_output
@reading
def diff(warehouse: Warehouse, a: str, b: str, form: str | None, output: Path | None) -> None:
    """Put two runs side by side, and say why one is slower.

    A and B are each a run's id, its name, or the path of its folder or log. Each ratio is B ÷ A.

    \b
    Example: tunehouse diff train-4-false train-4-true
    """
    from warehouse.ask.answers import ask
    from warehouse.ask.explain import run_id_of

    with warehouse.session() as session:
        answer = ask(session, "diff", {"a": run_id_of(session, a), "b": run_id_of(session, b)})
        show(answer, form, output, warehouse, session.question("diff").lead)
