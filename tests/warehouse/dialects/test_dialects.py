"""A query in another dialect means what it means there, or is refused."""

from datetime import date
from decimal import Decimal

import pytest

from tests.support import run
from tests.warehouse.dialects.dialect_cases import CASES, FAILS, queries
from warehouse import TunehouseError, UsageError
from warehouse.ask.free_sql import run_sql
from warehouse.dialects.translate import TranslationError


@pytest.mark.parametrize(
    ("dialect", "sql", "expected"), [(name, *case) for name in CASES for case in queries(name)]
)
def test_it_gives_the_other_engines_answer(session, dialect, sql, expected):
    if expected is FAILS:
        with pytest.raises(TunehouseError, match=r"Invalid Input|Conversion"):
            run_sql(session, sql, dialect=dialect)
    else:
        ((found,),) = run_sql(session, sql, dialect=dialect).rows.fetchall()
        assert (float(found) if isinstance(found, Decimal) else found) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("dialect", "expression"),
    [
        ("spark", "hash(model)"),
        ("spark", "percentile_approx(num_gpus, 0.5)"),
        ("spark", "dayofweek(measured_at)"),
        ("spark", "split(model, '-')[0]"),
        ("spark", "5 ^ 3"),
        ("spark", "num_gpus = '1.5'"),
        ("postgres", "tokens_per_second::text"),
        ("postgres", "model::varchar(3)"),
        ("postgres", "substr(model, -2, 5)"),
        ("postgres", r"model ~ '\bllama'"),
        ("postgres", "to_char(tokens_per_second, '999D9')"),
        ("postgres", "(model, dtype) = ('m', dtype)"),
        ("postgres", "lag(num_gpus, 1, 0.5) OVER ()"),
        ("postgres", "(SELECT model FROM runs ORDER BY num_gpus FETCH FIRST 1 ROW WITH TIES)"),
        ("bigquery", "measured_at > '2026-01-01 01:00:00+02'"),
        ("snowflake", "NTH_VALUE(num_gpus, 2) FROM LAST OVER (ORDER BY num_gpus)"),
        ("bigquery", "FARM_FINGERPRINT(model)"),
        ("bigquery", "DATE_TRUNC(measured_at, WEEK)"),
        ("snowflake", "LOG(100)"),
        ("snowflake", "COUNT_IF(is_valid)"),
        ("snowflake", "ROUND(2.5, 0, 'HALF_TO_EVEN')"),
    ],
)
def test_what_may_mean_something_else_is_refused(session, dialect, expression):
    with pytest.raises(TranslationError, match=f"from {dialect} to duckdb"):
        run_sql(session, f"SELECT {expression} FROM runs", dialect=dialect)


@pytest.mark.parametrize(
    ("dialect", "marks", "params"),
    [
        ("postgres", ("$2", "$1"), [2, 7]),
        ("spark", (":a", ":b"), {"a": 7, "b": 2}),
        ("bigquery", "??", [7, 2]),
    ],
)
def test_parameters_keep_their_places_and_types(examples, dialect, marks, params):
    found = examples.sql("SELECT {} / {}".format(*marks), params, dialect=dialect).item()
    assert found == (3 if dialect == "postgres" else 3.5)


def test_a_setting_is_not_rounded_to_compare_it(load, warehouse):
    load([run(weight_decay=0.0001), run(weight_decay=0)])
    sql = "SELECT count(*) FROM runs WHERE settings['weight_decay'] = 0"
    assert warehouse.sql(sql, dialect="snowflake").item() == 1


def test_a_column_may_be_named_like_its_function(session):
    assert run_sql(session, "SELECT CURRENT_DATE", dialect="postgres").rows.fetchall()[0][0] > date(
        2020, 1, 1
    )


def test_a_parameter_stays_text(session):
    text = "it's a \\ and a ?"
    assert run_sql(session, "SELECT @a", {"a": text}, "bigquery").rows.fetchall() == [(text,)]


@pytest.mark.slow
def test_views_and_questions_can_be_read(session):
    sql = "WITH f AS (SELECT * FROM fastest(method => 'lora')) SELECT max(num_gpus) / 5 FROM f WHERE seq_len / 2 > 0"
    (most,) = session.select("SELECT max(num_gpus) FROM fastest(method := 'lora')").fetchall()[0]
    assert run_sql(session, sql, dialect="postgres").rows.fetchall() == [(most // 5,)]


def test_mistakes_are_told(session):
    with pytest.raises(TunehouseError, match="source's name for num_gpus"):
        run_sql(session, "SELECT number_gpus / 2 FROM runs", dialect="postgres")
    with pytest.raises(TranslationError, match="line 1"):
        run_sql(session, "SELECT (1 FROM", dialect="spark")
    with pytest.raises(UsageError, match="only reads"):
        run_sql(session, "SELECT 1 INTO t", dialect="postgres")
    with pytest.raises(UsageError, match="Did you mean postgres"):
        run_sql(session, "SELECT 1", dialect="postgresql")


def test_the_command_runs_or_shows_the_translation(cli):
    assert cli("sql", "SELECT 7 / 2", "--dialect", "postgres", "--format", "csv").stdout == "7 / 2\n3\n"
    assert "//" in cli("sql", "SELECT 7 / 2", "--dialect", "postgres", "--show-sql").stdout
