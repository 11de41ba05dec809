import csv
import io
import json
from datetime import datetime
from decimal import Decimal

import duckdb
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from warehouse.cli.common import _table
from warehouse.text.formats import as_csv, as_json, as_markdown, render
from warehouse.text.rounding import rounded, rounded_column
from warehouse.text.terminal_table import answer_table, as_table


@pytest.mark.parametrize(
    ("value", "column", "text"),
    [
        (None, "x", ""),
        (True, "x", "true"),
        (2048, "seq_len", "2,048"),
        (2048, "source_line", "2048"),
        (42141.452494, "tokens_per_second", "42,141"),
        (687.249, "x", "687.2"),
        (7.12104, "x", "7.121"),
        (0.00002, "learning_rate", "2e-05"),
        (1.00487, "median_ratio", "1.0049"),
        (0.00001, "ratio", "1e-05"),
        (12.3456, "duration", "12.35"),
        (100.0, "efficiency_pct", "100.0"),
        (8.0, "dp_size", "8"),
        (Decimal("1.50"), "x", "1.500"),
        (float("nan"), "loss", "nan"),
        (datetime(2026, 4, 15, 11, 29, 3, 5), "x", "2026-04-15 11:29:03"),
        ({"a": 1, "b": "x"}, "settings", "a=1, b=x"),
        ("a\x1b[31m\nb", "model", "a [31m b"),
    ],
)
def test_a_value_is_rounded_for_people(value, column, text):
    assert rounded(value, column) == text


def test_a_whole_number_among_fractions_is_written_like_them():
    assert rounded_column([1.0, 1.6874, None], "speedup") == ["1.000", "1.687", ""]
    assert rounded_column([1.0, 16.0], "dp_size") == ["1", "16"]


def test_csv_and_json_keep_every_digit_and_unknowns():
    rows = [(42141.452494, None, True, {"k": "v"}, float("inf"))]
    assert as_csv("abcde", rows) == 'a,b,c,d,e\n42141.452494,,true,"{""k"": ""v""}",inf\n'
    assert json.loads(as_json("abcde", rows)) == [
        {"a": 42141.452494, "b": None, "c": True, "d": {"k": "v"}, "e": None}
    ]
    assert json.loads(as_json("a", [])) == []


@pytest.mark.parametrize("text", ["=cmd()", "+a1", "-a1", "@sum(a1)", " =1", "\t=1", "\r=1"])
def test_csv_keeps_a_spreadsheet_from_running_text(text):
    assert list(csv.reader(io.StringIO(as_csv([text], [(text,)]), newline=""))) == [[f"'{text}"]] * 2


def test_csv_leaves_negative_numbers_alone():
    assert as_csv("ab", [(-1.5, "-2")]) == "a,b\n-1.5,-2\n"


def test_markdown_shows_text_as_it_is():
    assert as_markdown(["gpu_model", "n"], [("a|b <i> [x](y) *z* @all", 1200)]).splitlines() == [
        "| gpu_model | n |",
        "| --- | ---: |",
        "| a\\|b &lt;i&gt; \\[x\\](y) \\*z\\* @\u200ball | 1,200 |",
    ]


def test_columns_of_one_name_all_survive():
    rows = duckdb.sql("SELECT 1 AS a, 2 AS a, 3 AS a_1")
    assert list(json.loads(render(rows, "json"))[0].values()) == [1, 2, 3]
    assert pl.read_parquet(render(rows, "parquet")).rows() == [(1, 2, 3)]


def test_a_table_that_fits_is_plain():
    assert as_table(["model", "n_runs"], [("a", 1200), ("bb", None)], 80).splitlines() == [
        "model  n_runs",
        "─────  ──────",
        "a       1,200",
        "bb",
    ]


def test_a_wide_table_states_what_rows_share_and_names_what_it_leaves_out():
    names = ["model", "method", "note", *(f"c{n}" for n in range(5))]
    rows = [
        (model, "lora", None, *range(10**6 + n, 10**6 + n + 5)) for n, model in enumerate(["alpha", "beta"])
    ]
    assert as_table(names, rows, 44).splitlines()[3:] == [
        "beta   1,000,001  1,000,002  1,000,003",
        "",
        "In every row: method=lora",
        "More with --columns: c3, c4",
    ]


def test_an_answer_shows_its_lead_and_says_once_what_rows_share():
    names = ["run_id", "model", "dtype", "hours", "verdict", "usd", "setup"]
    rows = [
        ("a1", "m", "bf16", 2.5, "ran", None, "model=m kernels=['a', 'b'] optim=paged"),
        ("b2", "n", "bf16", 4.5, "ran", None, "model=n kernels=['a', 'b']"),
    ]
    assert answer_table(names, rows, 80, ["verdict", "usd", "hours", "absent"]).splitlines() == [
        "model  verdict  hours",
        "─────  ───────  ─────",
        "m      ran      2.500",
        "n      ran      4.500",
        "",
        "In every row: dtype=bf16, kernels=['a', 'b']",
        "More with --columns: run_id, setup",
    ]


def test_rows_that_would_look_alike_show_the_settings_that_differ():
    rows = [("a1", "m", 2.5, "tp=2 roce=true"), ("b2", "m", 4.5, "tp=2 roce=false")]
    lines = answer_table(["run_id", "model", "hours", "setup"], rows, 80, ["hours"]).splitlines()
    assert lines[2:4] == ["2.500  roce=true", "4.500  roce=false"]


def test_a_long_text_moves_below_the_table_and_a_header_is_never_broken():
    warning = "the range of memory reaches above the card, so it may not fit"
    rows = [(1, 5000.0, warning), (2, 9000.0, None), (4, 9900.0, warning)]
    assert answer_table(
        ["num_gpus", "tokens_per_second", "warning"], rows, 70, ["tokens_per_second"]
    ).splitlines() == [
        "gpus  tokens/s  warning",
        "────  ────────  ───────",
        "   1     5,000  [1]",
        "   2     9,000",
        "   4     9,900  [1]",
        "",
        f"[1] {warning}",
    ]


def test_a_value_that_repeats_a_named_figure_gives_it_its_place():
    names = ["model", "tokens_per_second", "value"]
    for value, header in ((7.5, "tokens_per_second"), (2.5, "value")):
        text = answer_table(names, [("a", 9.5, 9.5), ("b", 7.5, value)], 80, ["value"])
        assert text.splitlines()[0].split() == ["model", header]


def test_columns_are_chosen_by_name(cli):
    sql = "SELECT 1 AS a, 2 AS b, 3 AS c"
    assert cli("sql", sql, "--columns", "c,a", "--format", "csv").stdout == "c,a\n3,1\n"
    assert cli("sql", sql, "--columns", "all").stdout.split()[:3] == ["a", "b", "c"]
    assert 'no column "d". It has: a, b, c.' in cli("sql", sql, "--columns", "d").stderr


def test_a_terminal_gets_a_screenful(monkeypatch):
    monkeypatch.setenv("LINES", "40")
    rows = duckdb.sql("SELECT 'm' || range AS model, range / 2 AS hours FROM range(500)")
    lines = _table(rows, 80, ["hours"], ["model", "method"], is_seen=True).splitlines()
    assert len(lines) == 31
    assert (
        lines[-1] == "These are the first 28 of 500 rows. Narrow them with model=…, or see all with: | less"
    )


def test_values_that_only_round_alike_are_not_said_to_be_shared():
    rows = [("a" * 30, "b" * 30, 5000.1), ("c" * 30, "d" * 30, 5000.2)]
    assert "In every row" not in as_table("xyz", rows, 40)


def test_one_wide_row_is_a_list():
    assert as_table(["model", "note", "path"], [("m" * 30, None, "p" * 30)], 40).splitlines() == [
        f"model  {'m' * 30}",
        f"path   {'p' * 30}",
    ]


@pytest.mark.slow
@given(
    st.integers(1, 8).flatmap(
        lambda n: st.lists(st.tuples(*[st.text("ab 模", max_size=90)] * n), min_size=1, max_size=3)
    ),
    st.integers(40, 100),
)
def test_no_line_is_too_wide_and_no_column_goes_unnamed(rows, width):
    rows = [tuple(f"{number}{cell}" for cell in row) for number, row in enumerate(rows)]
    text = as_table([f"column_{n}" for n in range(len(rows[0]))], rows, width)
    assert max(map(cell_len, text.splitlines())) <= width
    for number, cell in enumerate(rows[0]):
        assert f"column_{number}" in text
        assert "--columns" in text or text.count("模") >= cell.count("模")
