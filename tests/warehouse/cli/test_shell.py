"""The official DuckDB shell, on its own and through `tunehouse shell`."""

import shutil
import subprocess
import sys

import pytest

from tests.support import run, tunehouse, write_rows

pytestmark = pytest.mark.slow

STOCK = [sys.executable, "-m", "duckdb_cli", "-csv", "-noheader"]


def stock(database, sql, folder):
    result = subprocess.run([*STOCK, database, sql], capture_output=True, text=True, cwd=folder, check=False)
    return result.stdout.strip() or result.stderr


def test_an_open_stock_shell_neither_blocks_nor_breaks_an_ingest(warehouse, tmp_path):
    def ingest(model):
        file = write_rows(tmp_path / f"{model}.csv", [run(model=model)])
        assert tunehouse("ingest", file, "--warehouse", warehouse.path).returncode == 0

    database = warehouse.path / "tunehouse.duckdb"
    ingest("a")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen([*STOCK, database], cwd="/", **pipes) as shell:

        def ask(sql):
            shell.stdin.write(f"{sql};\n")
            return shell.stdout.readline().strip()

        assert ask("CREATE TABLE mine AS SELECT 1; SELECT model FROM fastest(gpu_model := 'h100')") == "a"
        ingest("b")
        assert tunehouse("query", "fastest", "--warehouse", warehouse.path).returncode == 0
        assert ask("SELECT count(*) FROM runs") == "1"
        assert stock(database, "SELECT count(*) FROM fastest()", tmp_path) == "2"
        shell.stdin.close()
    comment = "SELECT comment FROM duckdb_columns() WHERE table_name = 'configs' AND column_name = 'seq_len'"
    assert stock(database, comment, tmp_path) == "Tokens per sample."


def test_any_command_mends_the_stock_file_of_a_copy(warehouse, tmp_path):
    tunehouse("ingest", write_rows(tmp_path / "a.csv", [run()]), "--warehouse", warehouse.path)
    copy = shutil.copytree(warehouse.path, tmp_path / "copy")
    shutil.rmtree(warehouse.path)
    assert tunehouse("status", "--warehouse", copy).returncode == 0
    assert stock(copy / "tunehouse.duckdb", "SELECT count(*) FROM runs", tmp_path) == "1"


def test_the_shell_of_an_empty_warehouse_has_its_views(warehouse):
    sql = "SELECT count(*) AS n FROM runs, fastest();"
    assert tunehouse("shell", "--warehouse", warehouse.path, "--", "-csv", input=sql).stdout == "n\n0\n"


def test_a_dangling_link_among_the_questions_costs_nothing_else(load, cli, warehouse):
    load([run()])
    (warehouse.path / "queries").mkdir()
    (warehouse.path / "queries/gone.sql").symlink_to("nowhere")
    assert cli("query", "fastest").exit_code == 0
