"""What importing must not do, and what the quick commands must not load. `make lint` checks the layers."""

import ast
import subprocess
import sys

import pytest

from tests.support import ROOT, run, tunehouse, write_rows

pytestmark = pytest.mark.slow


def imported_by(package):
    names = set()
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                names.add(node.module)
    return {name.partition(".")[0] for name in names}


def test_queries_is_sql_only():
    assert imported_by("queries") == set()


def test_the_product_does_not_import_its_tests_or_benchmarks():
    assert (imported_by("warehouse") | imported_by("ingest")).isdisjoint({"tests", "benchmarks"})


@pytest.mark.parametrize(("command", "allowed"), [(["query", "fastest"], {"duckdb"}), (["ingest"], set())])
def test_a_query_and_an_unchanged_ingest_load_no_heavy_library(tmp_path, command, allowed):
    tunehouse("ingest", write_rows(tmp_path / "a.csv", [run()]), "--warehouse", tmp_path / "w")
    arguments = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "warehouse",
        *command,
        "--warehouse",
        tmp_path / "w",
    ]
    log = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert loaded & {"duckdb", "polars", "pyarrow", "sqlglot", "numpy"} == allowed


def test_importing_changes_no_setting_of_the_process():
    script = """
import codecs, csv, gc, importlib, os, pkgutil, signal, sys
import duckdb, polars, polars_hash, pyarrow, sqlglot
codecs.register_error = None
settings = lambda: (csv.field_size_limit(), gc.get_threshold(), signal.getsignal(2), {**os.environ})
before = settings()
for name in ("ingest", "warehouse"):
    for module in pkgutil.walk_packages(importlib.import_module(name).__path__, f"{name}."):
        if not module.name.endswith("__main__") and ".spark." not in module.name:
            importlib.import_module(module.name)
assert settings() == before
"""
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT, check=False).returncode == 0
