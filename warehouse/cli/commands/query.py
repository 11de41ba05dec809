"""`query`."""

from pathlib import Path

import click

from warehouse.api import Warehouse
from warehouse.cli.common import pairs, reading, show, width, with_engine, with_output
from warehouse.sqlfiles.includes import substitute
from warehouse.sqlfiles.questions import SavedQuery, saved_queries
from warehouse.sqlfiles.quoting import literal


def _questions(ctx: click.Context) -> dict[str, SavedQuery]:
    return saved_queries(
        Warehouse(ctx.params.get("warehouse"), queries=ctx.params.get("queries")).query_folders()
    )


def _complete_name(ctx: click.Context, _: click.Parameter, start: str) -> list[str]:
    return [name for name in _questions(ctx) if name.startswith(start)]


def _complete_parameter(ctx: click.Context, _: click.Parameter, start: str) -> list[str]:
    question = _questions(ctx).get(ctx.params.get("name") or "")
    return [f"{name}=" for name in question.parameters if name.startswith(start)] if question else []


@click.command(add_help_option=False)
@click.argument("name", required=False, shell_complete=_complete_name)
@click.argument("parameters", nargs=-1, metavar="[KEY=VALUE]...", shell_complete=_complete_parameter)
@click.option("--show-sql", is_flag=True, help="Print the SQL, with the values filled in, and do not run it.")
@with_output
@click.option("--help", "-h", "wants_help", is_flag=True, help="Show this help, or a question's help.")
@with_engine
@reading
def query(
    warehouse: Warehouse,
    name: str | None,
    parameters: tuple[str, ...],
    show_sql: bool,
    form: str | None,
    output: Path | None,
    wants_help: bool,
) -> None:
    """Run a saved question. With no name, list the questions.

    \b
    Example: tunehouse query fastest method=lora
    """
    from warehouse.ask.answers import ask

    if name is None and wants_help:
        click.echo(click.get_current_context().get_help())
        return
    given = pairs(parameters, "KEY=VALUE")
    with warehouse.session() as session:
        if name is None:
            from warehouse.cli.listing import listing

            click.echo(listing(session, width()))
            return
        question = session.question(name)
        if wants_help:
            click.echo(_help(question))
        elif show_sql:
            values = question.bind(given)
            click.echo(substitute(question.typed(question.answer_sql), lambda key: literal(values[key])))
        else:
            show(ask(session, name, given), form, output, warehouse, question.lead, question.parameters)


def _help(question: SavedQuery) -> str:
    text = click.HelpFormatter()
    text.write_usage(f"tunehouse query {question.name}", "[KEY=VALUE]...")
    text.write_paragraph()
    with text.indentation():
        text.write_text(question.description)
    if question.parameters:
        with text.section("Parameters"):
            text.write_dl(
                [(f"{name}={each.type}", each.summary) for name, each in question.parameters.items()]
            )
    with text.section("Example"):
        for example in question.field("example") or [""]:
            text.write(f"  tunehouse query {question.name} {example}".rstrip() + "\n")
    return text.getvalue().rstrip()
