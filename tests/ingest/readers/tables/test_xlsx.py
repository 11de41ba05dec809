import io
import zipfile
from datetime import datetime, timedelta

import pytest
from openpyxl import Workbook

from ingest.files import limits
from tests.ingest.normalise.reading import read_text
from tests.support import EXAMPLES, one, read_rows
from warehouse.write.load.ingest import IngestError

HEADER = ["Model", "GPUs", "Tokens/s"]


def workbook(sheets, formats=(), merged=()):
    """The bytes of a workbook. Formats and merged ranges are those of its last sheet."""
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    for cell, number_format in dict(formats).items():
        sheet[cell].number_format = number_format
    for cells in merged:
        sheet.merge_cells(cells)
    data = io.BytesIO()
    book.save(data)
    return data.getvalue()


def edited(data, old, new):
    """A workbook with some of its XML replaced, as only Excel would write it."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(result, "w") as target:
        assert any(old in source.read(name) for name in source.namelist())
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(old, new))
    return result.getvalue()


def typed_rows(path):
    def typed(text):
        try:
            return float(text)
        except ValueError:
            return text or None

    rows = read_rows(path)
    return [list(rows[0]), *([typed(text) for text in row.values()] for row in rows)]


@pytest.mark.slow
def test_a_workbook_gives_the_rows_of_the_clean_files(load, warehouse):
    runs, recipes = EXAMPLES / "finetuning.csv", EXAMPLES / "recipes_b200.csv"
    warehouse.ingest(runs, recipes)
    sheets = {
        "Read me": [["These are our results."], ["Ask before you edit."]],
        "Empty": [],
        "Runs": [["Benchmarks", "April"], [], *([None, *row] for row in typed_rows(runs))],
        "Recipes": typed_rows(recipes),
    }
    result = load(workbook(sheets), "book.xlsx")
    assert (result.rows_loaded, result.rows_duplicate, result.needs_attention) == (0, 141, False)
    assert 'Skipped the sheet "Read me": it holds no table.' in result.files[0].notes


def test_formats_give_cells_their_meaning(parse):
    rows = [
        [*HEADER, "MFU", "Date", "Version", "Runtime", "RoCE"],
        ["m", 8, 1234.567, 0.405, datetime(2026, 4, 3, 12), 2.1, timedelta(minutes=90), True],
    ]
    found = parse(
        workbook({"Sheet": rows}, {"C2": "0.00", "D2": "0%", "E2": "d/m/yy", "F2": "0.00"}), "a.xlsx"
    )
    columns = (
        "tokens_per_second, reported_mfu_pct, measured_at, framework_version, runtime_seconds, enable_roce"
    )
    assert one(found, f"SELECT {columns} FROM runs") == (
        1234.567,
        40.5,
        datetime(2026, 4, 3, 12),
        "2.10",
        5400,
        True,
    )


def test_a_row_of_units_holds_for_the_rows_below(parse):
    found = parse(
        workbook({"Sheet": [["Model", "GPUs", "Step time"], [None, None, "ms"], ["m", 8, 500]]}), "a.xlsx"
    )
    assert one(found, "SELECT step_seconds FROM runs") == 0.5


def test_a_version_that_the_spreadsheet_changed_is_not_passed_in_silence(load):
    rows = [[*HEADER, "Version"], ["m", 8, 1, 2.10], ["m", 8, 1, datetime(2000, 4, 2)]]
    result = load(workbook({"Sheet": rows}), "a.xlsx")
    assert any("stores 2.10 as 2.1" in note for note in result.files[0].notes)
    assert "made a date of it" in result.first_rejects[0][3]


@pytest.mark.parametrize("total", ["Total", "Summe:"])
def test_a_formula_counts_only_with_its_saved_result(parse, total):
    rows = [HEADER, ["a", 8, "=2*50"], ["b", 8, "=3*50"], ["c", 8, "#DIV/0!"], [total, None, "=SUM(C2:C3)"]]
    data = edited(workbook({"Sheet": rows}), b"<f>2*50</f><v />", b"<f>2*50</f><v>100</v>")
    found = parse(data, "a.xlsx")
    assert (found.rows("model, tokens_per_second"), found.rejects()) == ([("a", 100)], [3, 4])
    assert "=3*50 has no saved result" in found.rejects("reason")[0]


def test_numbers_beside_text_with_decimal_commas_keep_their_value(parse):
    found = parse(workbook({"Sheet": [HEADER, ["a", 8, 1.234], ["b", 8, "1.234,5"]]}), "a.xlsx")
    assert found.sql("SELECT tokens_per_second FROM runs ORDER BY model").rows() == [(1.234,), (1234.5,)]


def test_a_merged_cell_holds_for_its_rows_and_a_wrong_size_loses_none(parse):
    data = workbook({"Sheet": [HEADER, ["a", 8, 1], [None, None, 2]]}, merged=["A2:A3", "B2:B3"])
    found = parse(edited(data, b'<dimension ref="A1:C3"', b'<dimension ref="A1:A1"'), "no extension")
    assert found.sql("SELECT model, num_gpus FROM runs").rows() == [("a", 8), ("a", 8)]


@pytest.mark.slow
def test_a_title_tells_sheets_apart(load, warehouse):
    rates = {"H200": 1, "B200": 2, "Before": 3, "After": 4}
    load(workbook({title: [HEADER, ["m", 8, rate]] for title, rate in rates.items()}), "a.xlsx")
    rows = warehouse.sql("SELECT gpu_model, settings['sheet'] FROM runs ORDER BY tokens_per_second").rows()
    assert rows == [("H200", None), ("B200", None), (None, "Before"), (None, "After")]
    warehouse.ingest(map={"sheet": "extra"})
    assert one(warehouse, "SELECT max(n_runs) FROM configs") == 2


def test_a_sheet_of_copied_rows_adds_none(load):
    rows = [HEADER, ["a", 8, 1], ["a", 8, 2]]
    result = load(workbook({"All": rows, "Best": rows[::2]}), "a.xlsx")
    assert (result.rows_loaded, result.rows_duplicate) == (2, 1)


@pytest.mark.parametrize(
    ("more", "loaded", "rejected"),
    [
        ([["Model", "Tokens/s", "GPUs"], ["b", 100, 4]], [("a", 8, 1)], [3, 4]),
        ([[*HEADER, "dtype"], ["b", 4, 100, "bf16"]], [("b", 4, 100)], [1, 2]),
        ([["With FP8"], HEADER, ["a", 8, 2]], [("a", 8, 1)], [3, 4, 5]),
        ([HEADER, ["b", 4, 100]], [("a", 8, 1), ("b", 4, 100)], []),
    ],
)
def test_a_second_table_on_a_sheet_is_neither_misread_nor_lost(parse, more, loaded, rejected):
    found = parse(workbook({"Sheet": [HEADER, ["a", 8, 1], *more]}), "a.xlsx")
    assert found.sql("SELECT model, num_gpus, tokens_per_second FROM runs ORDER BY 1").rows() == loaded
    assert found.rejects() == rejected


def test_a_setting_called_mean_does_not_excuse_an_uncomputed_rate(parse):
    rows = [["Reduction", *HEADER], ["sum", "a", 8, 1], ["mean", "a", 8, "=2*50"]]
    found = parse(workbook({"Sheet": rows}), "a.xlsx")
    assert (found.frame("runs").height, len(found.rejects())) == (1, 1)


def test_a_sheet_that_needs_a_flag_is_a_problem(load):
    result = load(
        workbook({"A": [HEADER, ["a", 8, 1]], "B": [["Model", "GPUs", "Speed"], ["b", 8, 1]]}), "a.xlsx"
    )
    assert result.rows_loaded == 1
    assert "--map Speed=tokens_per_second" in result.files[0].problems[0]


def test_what_cannot_be_read_is_refused_with_the_cause(load, monkeypatch):
    data = workbook({"Sheet": [HEADER, ["a", 8, 1]]})
    cases = [
        (data[:-100], "cut or damaged"),
        (edited(data, b"</sheetData>", b"<"), "cut or damaged"),
        (b"\xd0\xcf\x11\xe0" + bytes(500), "Save it as .xlsx"),
        (workbook({"Sheet": []}), "empty"),
    ]
    for content, cause in cases:
        with pytest.raises(IngestError, match=cause):
            load(content, "a.xlsx")
    monkeypatch.setattr(limits, "WHOLE_FILE_BYTES", len(data) + 1)
    with pytest.raises(IngestError, match="the limit for a workbook"):
        load(data, "a.xlsx")


@pytest.mark.parametrize("options", [{"override": {"model": "a"}}, {"extract": {"model": "Job:^(.)"}}])
def test_an_option_may_give_the_model(tmp_path, options):
    data = workbook({"Sheet": [["Job", "GPUs", "Tokens/s"], ["a-1", 8, 5]]})
    assert read_text(tmp_path, data, "a.xlsx", **options).rows("model, tokens_per_second") == [("a", 5)]
