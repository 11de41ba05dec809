"""A file of many blocks has its plain numbers parsed directly. That must change no row and no reject."""

import random

import pytest

from ingest.normalise.layout.blocks import LargeTable
from ingest.options import Options
from ingest.records import Block
from warehouse import TunehouseError, Warehouse

HEADER = "model,num_gpus,tokens_per_second,step_seconds,run_name"
RUNS = "FROM runs ORDER BY source_id, source_line"
REJECTS = "SELECT source_line, column_name, raw_text FROM rejects ORDER BY source_id, source_line"
ODD_LINES = [
    "",
    "# a note",
    "#m,1,5,2,commented out",
    HEADER,
    "Total,,999,,",
    ",,,,",
    "m,1",
    "m,1,5,2",
    '"m, short",1,5,2',
    "m,1,5,2,long,line",
    "m,1,5,2,trailing,,",
    "m,eight,5,2,a word",
    "m,0,5,2,no GPUs",
    "m,1.5,5,2,half a GPU",
    "m,1,-5,2,negative",
    "m,1,inf,nan,no numbers",
    "m,1,n/a,-,missing",
    "m,1,42.1k,300 ms,units",
    "m, 1, 7 , 2,spaces",
    'm,1,6,2, "spaced, quoted"',
    'm,1,6,2, "spaced"',
    'm,"2","6","",quoted numbers',
    'm,1,6,2,"a ""doubled"" quote"',
    'm,1,6,2,"two\nlines"',
    'm,1,6,2,5" disk',
    'm,1,6,2,"never closed',
    "m,1,6,2,übung",
]


def plain(number):
    return f"m{number % 3},{number % 8 + 1},{1000 + number}.125,{'' if number % 5 else 1.5},r{number}"


@pytest.mark.slow
def test_an_odd_line_in_the_first_block_and_in_a_later_one(tmp_path, monkeypatch):
    monkeypatch.setattr("ingest.normalise.layout.blocks._SAMPLE_LINES", 5)
    (folder := tmp_path / "in").mkdir()
    for file, odd in enumerate(ODD_LINES):
        lines = [plain(number) for number in range(80)]
        lines.insert(random.Random(odd).randrange(50, 81), odd)
        lines.insert(random.Random(odd).randrange(5, 20), odd)
        text = "\n".join([HEADER, *lines]).replace("\nm", f"\nfile{file}-m")
        (folder / f"{file:02}.csv").write_text(text)
    whole, in_blocks = Warehouse(tmp_path / "whole"), Warehouse(tmp_path / "blocks")
    whole.ingest(folder)
    monkeypatch.setattr("ingest.files.document.BLOCK_BYTES", 800)
    in_blocks.ingest(folder)
    for table in (RUNS, REJECTS):
        assert in_blocks.sql(table).rows() == whole.sql(table).rows()
    counts = whole.sql("SELECT rows_loaded FROM sources")["rows_loaded"]
    assert (len(counts), set(counts)) == (len(ODD_LINES), {80, 81})


def test_blocks_that_would_differ_in_their_decimal_mark_need_it_named(load, warehouse, monkeypatch):
    monkeypatch.setattr("ingest.files.document.BLOCK_BYTES", 1000)
    text = "\n".join([HEADER, *(f"m,1,{n + 1}.250,2,r{n}" for n in range(150)), 'm,1,9.500,"1,5",last'])
    with pytest.raises(TunehouseError, match="Name the decimal mark"):
        load(text)
    load(text, decimal=",")
    assert warehouse.sql("SELECT min(tokens_per_second), count(*) FROM runs").rows() == [(1250, 151)]


def test_a_point_is_no_decimal_mark_beside_decimal_commas(parse, monkeypatch):
    """`num_gpus` stays text because of a word, and its commas must still count for the other columns."""
    monkeypatch.setattr("ingest.files.document.BLOCK_BYTES", 1000)
    rows = ["m,eight,5,2,a word", *(f"m,1,{n + 1},2,r" for n in range(200)), 'm,"8,00",1.234,2,last']
    found = parse("\n".join([HEADER, *rows]))
    assert found.sql("SELECT num_gpus, tokens_per_second FROM runs WHERE run_name = 'last'").rows() == [
        (8, 1234)
    ]


def parsed_directly(*blocks):
    """For each block of a file, the columns that came as numbers."""
    blocks = [Block(("a", "b"), ",", data, 2) for data in blocks]
    table = LargeTable("source", blocks[0], ["a", "b"], Options())
    sheets = [table.split(block)[0] for block in blocks]
    return ["".join(name for name in "ab" if sheet.cells[name].dtype.is_float()) for sheet in sheets]


def test_only_a_column_that_held_a_word_is_given_up():
    assert parsed_directly(b"1,2\n", b"1,x\n", b"1,2\n") == ["ab", "", "a"]
    assert parsed_directly(b"x,2\n", b"1,2\n") == ["b", "b"]


def test_an_odd_line_slows_down_its_own_block_at_most():
    assert parsed_directly(b"1,2\n", b"1,2,,\n", b'1,"2\n1,2\n', b"1,2\n") == ["ab", "ab", "", "ab"]


def test_a_file_with_odd_lines_throughout_is_not_parsed_twice_throughout():
    assert parsed_directly(*[b'1,2\n1,"2\n1,2\n'] * 2, b"1,2\n") == ["", "", ""]


@pytest.mark.parametrize("end", ["", "\n"])
def test_the_end_of_a_file_takes_its_decimal_mark_from_the_lines_above(parse, monkeypatch, end):
    rows = [*(f"m\t{n},5\tr" for n in range(1, 200)), "m\t1.234\tlast"]
    text = "\n".join(["model\ttokens_per_second\trun_name", *rows]) + end
    monkeypatch.setattr("ingest.files.document.BLOCK_BYTES", len(text) - 14)
    assert parse(text).rows("run_name, tokens_per_second")[-1] == ("last", 1234)
