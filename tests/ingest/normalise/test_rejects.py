"""Bad rows and bad files: each is accounted for, with its place and its cause."""

import errno
import gzip
import json
import os

import pytest

from ingest.files import raw_file
from tests.support import one, run
from warehouse import TunehouseError

HEADER = "model,num_gpus,tokens_per_second,notes\n"


def test_bad_rows_are_rejected_with_line_column_and_cause(cli, warehouse, tmp_path):
    lines = [
        "a,1,10,",
        "b,eight,10,",
        "",
        "c,1,-5,",
        'd,2,20,"two',
        'lines"',
        "e,0,10,",
        "f,1",
        "g,1,10,x,y",
        ",1,10,",
    ]
    (tmp_path / "r.csv").write_text(HEADER + "\n".join(lines))
    result = cli("ingest", tmp_path / "r.csv")
    assert result.exit_code == 3
    assert 'r.csv, line 3, column "num_gpus": "eight" is not a whole number.' in result.stderr
    assert warehouse.sql("SELECT source_line, column_name, raw_text FROM rejects ORDER BY 1").rows() == [
        (3, "num_gpus", "b,eight,10,"),
        (5, "tokens_per_second", "c,1,-5,"),
        (8, "num_gpus", "e,0,10,"),
        (9, "tokens_per_second", "f,1"),
        (10, None, "g,1,10,x,y"),
        (11, "model", ",1,10,"),
    ]
    assert warehouse.sql("SELECT model, source_line, extra['notes'] FROM runs ORDER BY 1").rows() == [
        ("a", 2, None),
        ("d", 6, "two\nlines"),
    ]
    assert one(warehouse, "SELECT rows_read, rows_loaded, rows_rejected FROM sources") == (8, 2, 6)


def test_a_stray_quote_costs_only_its_own_row(parse):
    found = parse(HEADER + 'a,1,10,"open\nb,1,10,\nc,1,10,5" disk\nd,1,10,"fine, too"\n')
    assert found.sql("SELECT model FROM runs ORDER BY 1").rows() == [("b",), ("c",), ("d",)]
    assert one(found, "SELECT source_line FROM rejects") == 2


@pytest.mark.slow
def test_lines_keep_their_numbers_across_blocks(load, warehouse, monkeypatch):
    monkeypatch.setattr("ingest.files.document.BLOCK_BYTES", 64)
    rows = "".join(f'm{n},{n % 10},10,"first\nsecond"\n' for n in range(1, 41))
    assert load(HEADER + rows).rows_read == 40
    assert warehouse.sql("SELECT source_line FROM rejects ORDER BY 1").to_series().to_list() == [
        20,
        40,
        60,
        80,
    ]
    assert one(warehouse, "SELECT count(*) FROM runs WHERE model = 'm' || (source_line // 2)") == 36


def test_a_bad_json_line_costs_only_itself(parse):
    good = '{"model": "a", "tokens_per_second": 5, "version": 2.10}'
    found = parse(
        f'{good}\n{{"model": "b", "tokens_per\n[1]\n{{"model": "c", "tokens_per_second": "x"}}\n', "r.jsonl"
    )
    assert one(found, "SELECT model, framework_version FROM runs") == ("a", "2.10")
    assert found.sql("SELECT source_line FROM rejects ORDER BY 1").rows() == [(2,), (3,), (4,)]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"\n  \n", "empty"),
        (bytes(range(256)) * 4, "binary"),
        (b"Dear reader,\nthis is prose.\n", "no table or log"),
        (b"colour,weight\nred,3\n", "too few of its columns"),
        (b"name,type\njob_status,INT64\n", "too few of its columns"),
        (b"PAR1 and then nothing", "cut or damaged"),
        (gzip.compress((HEADER + "a,1,10,\n" * 99).encode())[:-12], "cut or damaged"),
        (b'[{"model": "a", ', "not valid JSON"),
    ],
)
def test_an_unreadable_file_gets_one_clear_line(cli, tmp_path, content, cause):
    (tmp_path / "bad").write_bytes(content)
    result = cli("ingest", tmp_path / "bad")
    assert result.exit_code == 1
    first, last = result.stderr.splitlines()
    assert "bad: " in first
    assert cause in first
    assert last == "Nothing was stored."


def test_a_stranger_in_a_folder_is_skipped_but_a_named_one_needs_attention(cli, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/good.csv").write_text(HEADER + "a,1,10,\n")
    (tmp_path / "in/photo.png").write_bytes(b"\x89PNG\0\0\0\1")
    result = cli("ingest", tmp_path / "in")
    assert (result.exit_code, "Skipped" in result.stderr) == (0, True)
    assert cli("ingest", tmp_path / "in/good.csv", tmp_path / "in/photo.png").exit_code == 3


def test_a_large_file_that_fails_halfway_leaves_no_row(warehouse, tmp_path, monkeypatch):
    monkeypatch.setattr("ingest.files.document.BLOCK_BYTES", 1 << 16)
    monkeypatch.setattr("ingest.files.document.HEAD_BYTES", 1 << 10)
    rows = "".join(f"m{n},1,{n + 1},\n" for n in range(20_000))
    (tmp_path / "cut.csv.gz").write_bytes(gzip.compress((HEADER + rows).encode())[:-2000])
    (tmp_path / "good.csv").write_text(HEADER + "a,1,10,\n")
    result = warehouse.ingest(tmp_path / "cut.csv.gz", tmp_path / "good.csv")
    assert list(result.failed) == [str(tmp_path / "cut.csv.gz")]
    assert one(warehouse, "SELECT model FROM runs") == "a"


def test_a_failed_run_is_data(load, warehouse):
    assert (
        load(
            [run(), run(batch_size=64, tokens_per_second=""), run(batch_size=32, tokens_per_second=0)]
        ).rows_loaded
        == 3
    )
    assert warehouse.sql("SELECT is_valid, tokens_per_second FROM runs ORDER BY batch_size").rows() == [
        (True, 1000),
        (False, None),
        (False, None),
    ]


def test_a_file_name_that_is_not_utf8(warehouse, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / os.fsdecode(b"r\xe9sultats.csv")).write_text(HEADER + "a,1,10,\n")
    assert warehouse.ingest(tmp_path / "in").added == {"runs": 1}
    assert len(warehouse.ingest().unchanged) == 1


FIRST_TABLE = "model,seq_len,batch_size,num_gpus,tokens_per_second\na,4096,8,1,100\n"


@pytest.mark.parametrize(
    "header",
    [
        "model,batch_size,seq_len,num_gpus,tokens_per_second",
        "model,seq_len,batch_size,num_gpus,tokens_per_second_per_gpu",
        "Model,Seq len,Micro batch,GPUs,Tokens/s",
    ],
)
def test_a_second_header_with_other_columns_refuses_only_its_file(warehouse, tmp_path, header):
    (tmp_path / "joined.csv").write_text(f"{FIRST_TABLE}{header}\nb,8,4096,1,100\n")
    (tmp_path / "sound.csv").write_text(FIRST_TABLE)
    result = warehouse.ingest(tmp_path / "joined.csv", tmp_path / "sound.csv")
    assert "line 3 is a second header" in result.failed[str(tmp_path / "joined.csv")]
    assert one(warehouse, "SELECT model, seq_len FROM runs") == ("a", 4096)


def test_a_second_header_in_a_later_block(load, monkeypatch):
    monkeypatch.setattr("ingest.files.document.BLOCK_BYTES", 1000)
    rows = "".join(f"a,4096,8,1,{rate}\n" for rate in range(1, 301))
    with pytest.raises(TunehouseError, match="line 303 is a second header"):
        load(f"{FIRST_TABLE}{rows}model,batch_size,seq_len,num_gpus,tokens_per_second\nb,8,4096,1,100\n")


def test_the_same_header_in_other_words_costs_no_run(parse):
    found = parse(f"{FIRST_TABLE}Model,Sequence length,Batch,GPUs,Tokens/s\nb,512,8,1,100\n")
    assert one(found, "SELECT list(seq_len ORDER BY model) FROM runs") == [4096, 512]


def test_a_table_above_the_header_is_not_lost_silently(load):
    result = load(f"model,tokens_per_second\nz,5\n{FIRST_TABLE}")
    assert result.needs_attention
    assert "Line 1 starts another table, which was not read" in "".join(result.problem_lines())


@pytest.mark.parametrize("words", ["no errors", "completed without error", "no OOM", "0 failures"])
def test_a_denied_failure_is_not_stored_as_one(parse, words):
    found = parse([run(status=words), run(status="ok"), run(status="error: no space left")])
    assert one(found, "SELECT list(is_valid ORDER BY source_line) FROM runs") == [True, False]
    assert "does not say whether" in one(found, "SELECT reason FROM rejects")


def test_a_time_that_the_clocks_skipped(parse):
    found = parse([run(date="2026-03-29 02:30"), run(date="2026-03-29 14:30 am")], timezone="Europe/Berlin")
    assert "clocks of Europe/Berlin skipped" in one(found, "SELECT reason FROM rejects")
    assert one(found, "SELECT measured_at::TEXT FROM runs") == "2026-03-29 12:30:00"


def test_a_pipe_that_failed_is_not_read_on_from_its_middle(cli, warehouse, monkeypatch):
    real = raw_file._spool

    def fail_once(chunks):
        monkeypatch.setattr(raw_file, "_spool", real)
        next(chunks)
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(raw_file, "_spool", fail_once)
    result = cli("ingest", "-", input="".join(json.dumps(run(model=name)) + "\n" for name in "abc"))
    assert (result.exit_code, warehouse.history()) == (1, [])
    assert "No space left" in result.stderr
