"""What must hold for every view and question."""

import shlex

import pytest
from polars.testing import assert_frame_equal

from warehouse import Warehouse
from warehouse.ask.answers import ask
from warehouse.sqlfiles.definitions import views
from warehouse.sqlfiles.questions import saved_queries
from warehouse.sqlfiles.quoting import identifier, literal

PUBLIC_VIEWS = [name for name in views() if not name.startswith("_")]
EXAMPLES = [
    pytest.param(name, dict(pair.split("=", 1) for pair in shlex.split(example)), id=f"{name} {example}")
    for name, query in saved_queries().items()
    for example in query.field("example") or [""]
]


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    with Warehouse(tmp_path_factory.mktemp("empty")).session() as session:
        yield session


@pytest.fixture(scope="module")
def filled(examples):
    with examples.session() as session:
        yield session


@pytest.mark.parametrize("view", PUBLIC_VIEWS)
def test_an_empty_warehouse_has_the_view_with_every_column_described(empty, view):
    columns = empty.select(f"FROM {view}").columns
    assert views()[view].description
    assert [column for column in columns if column not in views()[view].column_descriptions] == []


@pytest.mark.slow
@pytest.mark.parametrize(("name", "params"), EXAMPLES)
def test_a_question_describes_its_columns_and_says_why_it_is_empty(empty, name, params):
    query, answer = saved_queries()[name], ask(empty, name, params)
    assert query.question.endswith("?")
    assert [column for column in answer.rows.columns if column not in query.column_descriptions] == []
    assert answer.notes


@pytest.mark.slow
@pytest.mark.parametrize(("name", "params"), EXAMPLES)
def test_the_macro_gives_what_python_gives(filled, name, params):
    arguments = ", ".join(f"{identifier(key)} := {literal(value)}" for key, value in params.items())
    answer = ask(filled, name, params)
    assert_frame_equal(filled.select(f"FROM {name}({arguments})").pl(), answer.frame())
    assert answer.notes
