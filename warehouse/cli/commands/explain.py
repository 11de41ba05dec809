"""`tunehouse explain`."""

from pathlib import Path

import click

from warehouse.api import Warehouse
from warehouse.cli.common import reading, show, with_output


@click.command()
@click.argument("run")
@with_output
@reading
def explain(warehouse: Warehouse, run: str, form: str | None, output: Path | None) -> None:
    """Show the origin of a run's values and how its rate is calculated.

    RUN is a run's id, its name, or the path of its folder or log. Any reason to doubt the run is shown too.

    \b
    Example: tunehouse explain outputs/lora
    """
    from warehouse.ask.answers import Answer
    from warehouse.ask.explain import explain as explained

    is_for_reading = form in (None, "table") and output is None
    with warehouse.session() as session:
        answer = explained(session, run, is_brief=is_for_reading)
        show(Answer(answer.rows) if is_for_reading else answer, form, output, warehouse)
    if is_for_reading:
        click.echo("\n".join(["", *answer.notes]))
