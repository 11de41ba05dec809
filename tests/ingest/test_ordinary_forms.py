"""The example runs and recipes, saved as people save them, give the rows of the clean file."""

import bz2
import csv
import gzip
import io
import json
import re

import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

from tests.ingest.normalise.reading import read
from tests.support import EXAMPLES

NUMBER = re.compile(r"-?\d+(\.\d+)?")
PRICES = [
    ["gpu_model", "usd_per_gpu_hour", "date"],
    ["h100", "2.49", "2026-01-15"],
    ["L40S", "1.1", "2026-03-04"],
]


def table(name):
    if name == "prices":
        return PRICES
    with open(EXAMPLES / {"runs": "finetuning.csv", "recipes": "recipes_b200.csv"}[name], newline="") as file:
        return list(csv.reader(file))


def text(rows, separator=",", end="\n", **style):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, lineterminator=end, **style).writerows(rows)
    return out.getvalue()


def numbers(rows, change):
    return [rows[0]] + [
        [change(cell) if NUMBER.fullmatch(cell) else cell for cell in row] for row in rows[1:]
    ]


def columns(rows, pattern, change, rename=lambda name: name):
    chosen = [bool(re.search(pattern, name)) for name in rows[0]]
    return [
        [rename(name) if is_chosen else name for name, is_chosen in zip(rows[0], chosen, strict=True)]
    ] + [
        [change(cell) if is_chosen and cell else cell for cell, is_chosen in zip(row, chosen, strict=True)]
        for row in rows[1:]
    ]


def grouped(cell, thousands=",", decimal="."):
    whole, _, fraction = cell.partition(".")
    return f"{int(whole):,}".replace(",", thousands) + (decimal + fraction if fraction else "")


def records(rows):
    typed = [
        [json.loads(cell) if NUMBER.fullmatch(cell) else cell or None for cell in row] for row in rows[1:]
    ]
    return [dict(zip(rows[0], row, strict=True)) for row in typed]


def parquet(rows):
    out = io.BytesIO()
    pl.read_csv(text(rows).encode(), infer_schema_length=None, try_parse_dates=True).write_parquet(out)
    return out.getvalue()


SWITCHES = "^(is_valid|enable_roce|cuda_graphs|use_)"
FORMS = {
    "semicolons": lambda rows: text(rows, ";"),
    "tabs": lambda rows: text(rows, "\t"),
    "pipes": lambda rows: text(rows, "|"),
    "spaces after commas": lambda rows: text(rows).replace(",", ", "),
    "all quoted": lambda rows: text(rows, quoting=csv.QUOTE_ALL),
    "decimal commas": lambda rows: text(numbers(rows, lambda cell: cell.replace(".", ",")), ";"),
    "quoted decimal commas": lambda rows: text(numbers(rows, lambda cell: cell.replace(".", ","))),
    "thousands commas": lambda rows: text(numbers(rows, grouped)),
    "thousands dots": lambda rows: text(numbers(rows, lambda cell: grouped(cell, ".", ",")), ";"),
    "thousands spaces": lambda rows: text(numbers(rows, lambda cell: grouped(cell, "\u00a0", ",")), ";"),
    "thousands apostrophes": lambda rows: text(numbers(rows, lambda cell: grouped(cell, "'"))),
    "exponents": lambda rows: text(numbers(rows, lambda cell: f"{float(cell):.15e}")),
    "BOM": lambda rows: text(rows).encode("utf-8-sig"),
    "UTF-16": lambda rows: text(rows, "\t", "\r\n").encode("utf-16"),
    "UTF-16 without a BOM": lambda rows: text(rows).encode("utf-16-be"),
    "Windows-1252": lambda rows: ("Résultats – été\n" + text(rows)).encode("cp1252"),
    "CRLF": lambda rows: text(rows, end="\r\n"),
    "CR": lambda rows: text(rows, end="\r"),
    "no last line end": lambda rows: text(rows).rstrip(),
    "Excel's separator line": lambda rows: "sep=;\n" + text(rows, ";"),
    "title": lambda rows: "Benchmark results, week 12\nOwner: performance team\n\n" + text(rows),
    "padded title": lambda rows: text([["Results"] + [""] * (len(rows[0]) - 1), *rows]),
    "comments": lambda rows: "# exported, nightly\n" + text(rows) + "# end\n",
    "code fence": lambda rows: f"```csv\n{text(rows)}```\n",
    "empty rows": lambda rows: text([rows[0], [], rows[1], [""] * len(rows[0]), *rows[2:], []]),
    "empty columns": lambda rows: text([["", *row, "", ""] for row in rows]),
    "trailing separators": lambda rows: text([rows[0], *([*row, ""] for row in rows[1:])]),
    "repeated header": lambda rows: text([*rows[:2], rows[0], *rows[2:]]),
    "totals": lambda rows: text([*rows, ["Total", *["12"] * (len(rows[0]) - 1)]]),
    "headers in words": lambda rows: text([[f" {n.replace('_', ' ').title()} " for n in rows[0]], *rows[1:]]),
    "headers in capitals": lambda rows: text([[name.upper() for name in rows[0]], *rows[1:]]),
    "reversed columns": lambda rows: text([row[::-1] for row in rows]),
    "missing marks": lambda rows: text([[cell or "N/A" for cell in row] for row in rows]),
    "percent in cells": lambda rows: text(columns(rows, "utilization|percent", "{}%".format)),
    "watts in cells": lambda rows: text(columns(rows, "watts", "{} W".format)),
    "dollars in cells": lambda rows: text(columns(rows, "usd", "${}".format)),
    "k in cells": lambda rows: text(
        columns(rows, "^dataset_tokens_per_second$", lambda c: f"{float(c) / 1e3!r}k")
    ),
    "percent in headers": lambda rows: text(columns(rows, "utilization", str, "{} (%)".format)),
    "minutes in a header": lambda rows: text(
        columns(rows, "runtime", lambda cell: repr(float(cell) / 60), "{} [min]".format)
    ),
    "TRUE": lambda rows: text(columns(rows, SWITCHES, lambda cell: "TRUE" if float(cell) else "FALSE")),
    "yes": lambda rows: text(columns(rows, SWITCHES, lambda cell: "yes" if float(cell) else "no")),
    "1.0": lambda rows: text(columns(rows, SWITCHES, lambda cell: str(float(cell)))),
    "American dates": lambda rows: text(columns(rows, "^date$", lambda c: f"{c[5:7]}/{c[8:]}/{c[:4]}")),
    "gzip": lambda rows: gzip.compress(text(rows).encode()),
    "zstd": lambda rows: pa.compress(text(rows).encode(), "zstd", asbytes=True),
    "Parquet": parquet,
    "JSON": lambda rows: json.dumps(records(rows), indent=1),
    "JSON in an object": lambda rows: json.dumps({"rows": records(rows)}),
    "JSON Lines": lambda rows: "\n".join(map(json.dumps, records(rows))),
}


def rows_of(folder, content, name):
    (folder / "results").write_bytes(content if isinstance(content, bytes) else content.encode())
    tables = read(folder / "results").tables
    assert not tables["rejects"]
    unstable = [
        "source_id",
        "source_line",
        "extra",
        "file_gpu_model",
        "text_key",
    ]
    return pl.concat(tables[name]).sort("source_line", maintain_order=True).drop(unstable, strict=False)


@pytest.fixture(scope="module", params=["runs", "recipes", "prices"])
def clean(request, tmp_path_factory):
    return request.param, rows_of(tmp_path_factory.mktemp("clean"), text(table(request.param)), request.param)


@pytest.mark.parametrize("form", FORMS)
def test_the_form_gives_the_clean_rows(clean, form, tmp_path):
    name, expected = clean
    assert expected.height == len(table(name)) - 1
    assert_frame_equal(rows_of(tmp_path, FORMS[form](table(name)), name), expected, rel_tol=1e-12)


def test_standard_input(cli, warehouse):
    assert cli("ingest", "-", input=text(table("runs"))).exit_code == 0
    assert warehouse.sql("SELECT path, rows_loaded FROM sources").rows() == [("-", 100)]


@pytest.mark.parametrize("level", [1, 9])
def test_bzip2_of_any_level(load, level):
    assert load(bz2.compress(b"model,tokens_per_second\nm,5\n", level)).rows_loaded == 1


def test_a_page_with_carriage_returns_for_line_ends(load):
    assert load("| model | tokens/s |\r|---|---|\r| a | 5 |\r| b | 6 |\r", "page.md").rows_loaded == 2
