"""Numbers, dates and outcomes in a column's cells. None stands for a rejected row."""

from datetime import datetime
from itertools import product

import polars as pl
import pytest

from ingest.normalise.cells.parsing import Distinct
from tests.ingest.normalise.reading import read_text
from tests.support import one

RATE, DAY = "tokens_per_second", datetime(2026, 4, 15)


@pytest.fixture
def read(parse):
    def read(header, cells, column=None, separator="\t", **options):
        rows = [f"m{number}{separator}{cell}{separator}7" for number, cell in enumerate(cells)]
        read.found = parse(
            "\n".join([separator.join(["model", header, "samples_per_second"]), *rows]), **options
        )
        found = dict(read.found.rows(f"model, {column or header}"))
        return [found.get(f"m{number}") for number in range(len(cells))]

    return read


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["4,096", "512.5"], [4096, 512.5]),
        (["4,096", "512,5"], [4.096, 512.5]),
        (["4.096", "1.024,5"], [4096, 1024.5]),
        (["4.096", "1.234.567"], [4096, 1234567]),
        (["4.096", "2.048"], [4.096, 2.048]),
        (["4,096", "0,125"], [4.096, 0.125]),
        (["4,096", "512"], [None, 512]),
        (["1.5", "2.25", "3,5"], [1.5, 2.25, None]),
        (["12,34,567", "1 024"], [1234567, 1024]),
        (["42.1k", "1.5M", "9 tokens/s", "2k tok/s"], [42100, 1.5e6, 9, 2000]),
        (["9 tokens/s/GPU", "9 W", "9%", "9 samples/s"], [None] * 4),
        (["1,2,3", "1..2", "12 34", "~5", "5-6", "inf", "1e999", "-1"], [None] * 8),
    ],
)
def test_rates(read, cells, expected):
    assert read(RATE, cells) == pytest.approx(expected)


@pytest.mark.slow
def test_an_ambiguous_number_names_the_option_which_then_settles_it(load, warehouse, tmp_path):
    assert load(f"model\t{RATE}\nm\t4,096").rows_loaded == 0
    assert "--decimal" in one(warehouse, "SELECT reason FROM rejects")
    warehouse.ingest(tmp_path / "file1.csv", decimal=".")
    assert one(warehouse, f"SELECT {RATE}, (SELECT count(*) FROM rejects) FROM runs") == (4096, 0)


def test_a_dot_alone_is_ambiguous_beside_semicolons(read):
    assert read(RATE, ["4.096"], separator=";") == [None]


def test_files_read_together_each_keep_their_own_decimal_mark(warehouse, tmp_path):
    (tmp_path / "a.csv").write_text(f"model;{RATE}\na;4,096\na2;1,5\n")
    (tmp_path / "b.csv").write_text(f"model;{RATE}\nb;4,096\nb2;1.5\n")
    warehouse.ingest(tmp_path / "*.csv")
    assert warehouse.sql(f"SELECT {RATE} FROM runs ORDER BY model").to_series().to_list() == [
        4.096,
        1.5,
        4096,
        1.5,
    ]


def test_counts(read):
    assert read("seq_len", ["4,096", "8.0", "2.5", "4k", "0"]) == [4096, 8, None, None, None]


@pytest.mark.parametrize(
    ("header", "cell", "column", "expected"),
    [
        ("Step time (ms)", "250", "step_seconds", 0.25),
        ("step_time_ms", "250", "step_seconds", 0.25),
        ("Step time (ms)", "2 s", "step_seconds", 2),
        ("Peak memory (MiB)", "2048", "peak_memory_gib", 2),
        ("Peak memory (%)", "78", "gpu_memory_peak_pct", 78),
        ("Peak memory", "78", "peak_memory_gib", None),
        ("Tokens / sec / GPU", "5", "tokens_per_second_per_gpu", 5),
        ("Throughput (tokens/s)", "5", RATE, 5),
        ("GPU power avg (W)", "370", "gpu_power_avg_watts", 370),
        ("# GPUs", "8", "num_gpus", 8),
        ("version", "2.10", "framework_version", "2.10"),
    ],
)
def test_headers(read, header, cell, column, expected):
    assert read(header, [cell], column) == [expected]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2026-04-15", "2026/04/15", "20260415", "15.04.2026", "15/04/26"], [DAY] * 5),
        (["15 Apr 2026", "April 15, 2026", "15-Apr-26", "Wed, 15 Apr 2026", "April 15th, 2026"], [DAY] * 5),
        (["2026-04-15T02:00:00+02:00", "2026-04-14 19:00 -0500", "2026-04-15T00:00:00Z"], [DAY] * 3),
        (["1776211200", "1776211200000", "46127"], [DAY] * 3),
        (["4/15/2026 12:00 AM", "4/15/2026 1:30:05 PM"], [DAY, datetime(2026, 4, 15, 13, 30, 5)]),
        (["03/04/2026", "15/04/2026"], [datetime(2026, 4, 3), DAY]),
        (["03/04/2026", "04/15/2026"], [datetime(2026, 3, 4), DAY]),
        (["03/04/2026", "04/04/2026"], [None, datetime(2026, 4, 4)]),
        (["2026-02-30", "yesterday", "2026-04-15 25:00", "٣/1/2026 1٣:00"], [None] * 4),
    ],
)
def test_dates(read, cells, expected):
    assert read("measured_at", cells) == expected


def test_a_row_of_units_belongs_to_the_header(load, warehouse):
    assert load("model,gpus,step time\n,count,[ms]\nm,8,250\n").rows_read == 1
    assert one(warehouse, "SELECT num_gpus, step_seconds FROM runs") == (8, 0.25)


def test_date_options(read):
    assert read("measured_at", ["03/04/2026 02:00"], date_order="dmy", timezone="Europe/Berlin") == [
        datetime(2026, 4, 3)
    ]


def test_a_status_gives_the_outcome_and_only_the_reason_that_it_states(read):
    assert read("status", ["ok", "FAILED", "CUDA OOM", "running", "0"], "is_valid") == [
        True,
        False,
        False,
        None,
        None,
    ]
    assert read.found.rows("failure_reason") == [None, None, "out of memory"]


def test_rows_that_differ_only_in_the_place_of_a_gap_are_distinct():
    texts = pl.DataFrame(
        list(product([None, "", "a", "b"], repeat=7)), orient="row", infer_schema_length=None
    )
    flags = pl.DataFrame({"flag": [None, False, True]})
    frame = texts.join(flags, how="cross")
    distinct = Distinct(pl.concat([frame, frame]))
    assert distinct.rows.height == 4**7 * 3
    assert (
        distinct.convert("column_3", str.upper)
        .tail(frame.height)
        .equals(frame["column_3"].str.to_uppercase())
    )


def test_a_models_sizes_with_a_decimal_comma_and_a_thousands_point(tmp_path):
    found = read_text(tmp_path, f"model;{RATE};num_layers;hidden_size;params\nown;100,5;24;2.048;1,5B\n")
    assert found.rows("hidden_size, parameters", "models") == [(2048, 1_500_000_000)]
