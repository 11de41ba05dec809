import pytest

from ingest.errors import UsageError
from warehouse.record.variants import variants_of

NEXT_RUNS = """\
place,model,gpu_model,num_gpus,num_nodes,seq_len,batch_size,micro_batch_size,gpu_hours,usd,reason,setup
1,m,H100-SXM,16,2,2048,64,4,0.5,,"little, so far",gradient_checkpointing=true
2,m,H100-SXM,8,1,2048,16,2,0.2,,nothing,gradient_checkpointing=true
3,m,L40S,1,1,2048,1,1,0.1,,nothing,gradient_checkpointing=true
"""


def variants(command, fixed=None, file=None, **grid):
    return variants_of(
        command.split(), None, fixed or {}, {key: text.split(",") for key, text in grid.items()}, file
    )


def test_a_grid_fills_its_keys_and_no_other_braces():
    found = variants('t.py --b={mbs} {model} {"a":{lr}} {other} {}', {"model": "{lr}"}, mbs="2,1", lr="3e-4")
    assert [(each.name, " ".join(each.command)) for each in found] == [
        ("t-1-3e-4", 't.py --b=1 {lr} {"a":3e-4} {other} {}'),
        ("t-2-3e-4", 't.py --b=2 {lr} {"a":3e-4} {other} {}'),
    ]
    assert found[0].given == {"model": "{lr}", "mbs": "1", "lr": "3e-4"}


def test_a_value_cannot_lead_out_of_the_folder():
    assert [each.name for each in variants("t.py {data}", data="../..,/a/b c")] == ["t-run", "t-b_c"]


def test_which_variants_need_more_memory():
    found = variants(
        "t {mbs} {gradient_checkpointing} {dtype}",
        mbs="8,2,4",
        gradient_checkpointing="false,true",
        dtype="a,b",
    )
    failed = next(each for each in found if each.name == "t-4-true-a")
    larger = [each for each in found if each.needs_more_memory_than(failed)]
    assert [each.name for each in larger] == ["t-4-false-a", "t-8-true-a", "t-8-false-a"]
    assert all(found.index(each) > found.index(failed) for each in larger)


def test_a_global_batch_is_no_size():
    small, large = variants("t {global_batch_size}", global_batch_size="8,16")
    assert not large.needs_more_memory_than(small)


@pytest.mark.parametrize(
    "written", [NEXT_RUNS, "\ufeff" + NEXT_RUNS.replace(",", ";").replace("\n", "\r\n") + "\r\n"]
)
def test_the_rows_of_next_runs(tmp_path, written):
    (tmp_path / "next.csv").write_text(written, newline="")
    found = variants("t.py {num_gpus} {micro_batch_size}", {"gpu_model": "H100-SXM"}, tmp_path / "next.csv")
    assert [each.command for each in found] == [("t.py", "8", "2"), ("t.py", "16", "4")]
    facts = "gpu_model=H100-SXM model=m num_gpus=8 seq_len=2048 micro_batch_size=2"
    assert found[0].given == dict(pair.split("=") for pair in facts.split())


@pytest.mark.parametrize(
    ("command", "text", "grid", "message"),
    [
        (
            "t {micro_batchsize}",
            None,
            {"micro_batch_size": "1,2"},
            "has no {micro_batch_size}.*as micro_batchsize",
        ),
        ("t {seq_len}", None, {"seq_len": "1,two"}, 'seq_len: "two" is not a whole number'),
        ("t {a}", None, {"a": "1,"}, "empty value"),
        ("t {a} {b}", None, dict.fromkeys("ab", ",".join(map(str, range(200)))), "more than 10,000"),
        ("", None, {}, "Give the command"),
        ("t {num_gpus} {micro_batch_size}", NEXT_RUNS, {}, "has no {gpu_model}.*--set gpu_model=VALUE"),
        ("t {a}", "a,setup\n1,x=1 y=1\n2,x=1 y=2\n", {}, "has no {y}"),
        ("t {a}", "a,compile\n1,true\n2,false\n", {}, "has no {compile}"),
        ("t {a}", "a,b\n1,1\n,1\n", {}, "row 2 has no value of a"),
        ("t {a}", "a,b\n1,1\n2\n", {}, "line 3: it has 1 cells"),
        ("t {a}", "a,b\n", {}, "has no rows"),
        ("t {a}", "a  b\n─  ─\n1  2\n", {}, "--format csv"),
    ],
)
def test_mistakes(tmp_path, command, text, grid, message):
    (tmp_path / "rows.csv").write_text(text or "")
    with pytest.raises(UsageError, match=message):
        variants(command, file=text and tmp_path / "rows.csv", **grid)


def test_a_value_of_a_setup_may_hold_spaces(tmp_path):
    (tmp_path / "next.csv").write_text("setup\nfsdp=full_shard auto_wrap r=8\nfsdp=full_shard offload r=8\n")
    found = variants("t.py {fsdp}", file=tmp_path / "next.csv")
    assert [each.command[1] for each in found] == ["full_shard auto_wrap", "full_shard offload"]
