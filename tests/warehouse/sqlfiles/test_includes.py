from pathlib import Path

import duckdb
import pytest

from ingest.errors import UsageError
from tests.support import run
from warehouse.sqlfiles.definitions import Definition, expand
from warehouse.sqlfiles.questions import SavedQuery


def save(warehouse, sql):
    (warehouse.path / "queries").mkdir(parents=True, exist_ok=True)
    (warehouse.path / "queries" / "mine.sql").write_text(f"-- What is mine?\n{sql}")


@pytest.mark.slow
def test_a_users_question_inherits_the_parameters_that_it_does_not_fill_in(warehouse, load):
    load([run(), run(method="lora", optimizer="lion")])
    save(
        warehouse, "SELECT {{ value_of(name='optimizer') }} AS o FROM configs WHERE {{ filters(model=NULL) }}"
    )
    assert warehouse.query("mine", method="sft").rows() == [("unset",)]
    assert warehouse.sql("FROM mine(method := 'lora')").rows() == [("lion",)]
    with pytest.raises(UsageError, match='no parameter "model"'):
        warehouse.query("mine", model="m")


def test_an_unreadable_file_fails_only_its_own_question(warehouse):
    save(warehouse, "SELECT 1 AS one")
    (warehouse.path / "queries" / "folder.sql").mkdir()
    (warehouse.path / "queries" / "gone.sql").symlink_to("nowhere")
    assert warehouse.query("mine").item() == 1
    with pytest.raises(UsageError, match=r"gone\.sql cannot be read"):
        warehouse.query("gone")


def test_text_and_comments_are_not_expanded():
    sql = "SELECT '{{ filters }}' -- {{ filters }}"
    assert expand(sql).sql == sql


def test_an_unknown_part_gets_the_nearest_name(warehouse):
    save(warehouse, "SELECT * FROM configs WHERE {{ filter }}")
    with pytest.raises(UsageError, match=r'mine\.sql: There is no part "filter".*filters'):
        warehouse.query("mine")


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("{{ counted(n=coalesce(NULL, 2), noun='a, b=c') }}", "2 a, b=cs"),
        ("{{ counted(n=[3, 1][2], noun='it''s ) }} {{ x }}') }}", "1 it's ) }} {{ x }}"),
        ("{{counted(\n  n = {'a': {'b': 1}}.a.b, -- why, n=2\n  noun = 'run',\n)}}", "1 run"),
        ("{{ counted(n=1, noun='run' -- the last\n) }}", "1 run"),
        ("{{ counted(n={{ n_differences(text='→' || '→') }}, noun='change') }}", "2 changes"),
        ("10 * {{ n_differences(text='a → b') }}", 10),
        ("{{ difference(name='x', old=true OR false, new=false) }}", "x true → false"),
    ],
)
def test_arguments_and_parts_mean_what_they_say(expression, expected):
    assert duckdb.sql(f"SELECT {expand(expression).sql}").fetchall() == [(expected,)]


@pytest.mark.slow
def test_a_negated_condition_gives_the_other_rows(warehouse, load):
    load([run(), run(method="lora"), run(method="lora", num_gpus=2)])
    save(warehouse, "SELECT count(*) AS n FROM configs WHERE NOT {{ filters }}")
    assert [warehouse.query("mine", **given).item() for given in ({}, {"num_gpus": 2})] == [0, 2]


@pytest.mark.parametrize(
    ("include", "message"),
    [
        ("{{ counted(n=1, nuon='run') }}", r'"counted" has no argument "nuon".*noun'),
        ("{{ filters(modle=NULL) }}", r'"filters" has no argument "modle".*model'),
        ("{{ counted(n=1) }}", '"counted" needs the argument "noun"'),
        ("{{ pair_key }}", '"pair_key" needs the argument "axis"'),
        ("{{ counted(1, noun='run') }}", "each argument as NAME=SQL"),
        ("{{ counted(n=, noun='run') }}", "each argument as NAME=SQL"),
        ("{{ counted(n=1, n=2, noun='run') }}", '"n" twice'),
        ("{{ counted(n=count(*, noun='run') }}", "brackets"),
        ("{{ counted(n=1, noun='run')", "brackets"),
        ("{{ each_column(sql=$column, except=[modle]) }}", '"modle" is not a column.*model'),
    ],
)
def test_a_faulty_include_is_an_error(include, message):
    query = SavedQuery("mine", f"SELECT {include}", Path("mine.sql"))
    with pytest.raises(UsageError, match=rf"mine\.sql: .*{message}"):
        query.bind({})


def test_a_view_cannot_leave_an_argument_open():
    with pytest.raises(UsageError, match='v: The part "counted" needs the argument "noun"'):
        assert Definition("v", "SELECT {{ counted(n=1) }}").sql
