"""A log that grew is one run, a copy is the same run, and a log that was overwritten is another."""

import pytest

from tests.ingest.readers.run_folder.folders import adapter, folder, write
from tests.ingest.readers.training.writers import hf_header, hf_steps, hf_summary, megatron, megatron_header
from tests.support import FIXTURES
from warehouse import Warehouse

pytestmark = pytest.mark.slow

HF_TINY = FIXTURES / "hf_tiny"


def bar(step):
    return f"\r{25 * step:3}%|█▌   | {step}/4 [{step:02}:00<01:00, 60.00s/it]"


def log(loss):
    dicts = enumerate(hf_steps(loss).splitlines(keepends=True), 1)
    steps = "".join(f"{bar(step)}\r    \r{line}{bar(step)}" for step, line in dicts)
    return (hf_header() + bar(0) + steps + "\r    \r" + hf_summary(240, loss=loss)).encode()


CUT = {cut: log(1000 + cut) for cut in range(1, len(log(1000)), 7)}
GROWING = {
    "growing/megatron.log": (megatron_header() + megatron(2.5, 700, clock=0)).encode(),
    "growing/hf.log": log(500).replace(hf_header().encode(), hf_header(2, 16, 2).encode()),
}
TINY = {f"tiny/{path.relative_to(HF_TINY)}": path.read_bytes() for path in HF_TINY.rglob("*.*")}
COPIED = megatron(2)
EARLY = {
    **{name: text[: len(text) * 2 // 3] for name, text in GROWING.items()},
    **{f"cut/{cut}.log": text[:cut] for cut, text in CUT.items()},
    **{name: content for name, content in TINY.items() if "checkpoint-20" in name},
    **{"copies/a.log": COPIED, "copies/b.log": COPIED.replace("\n", "\r\n"), "copies/c.log": COPIED[:500]},
    "overwritten/train.log": hf_steps(3) + hf_summary(50),
    **folder("reused/out"),
}
LATE = {
    **GROWING,
    **{f"cut/{cut}.log": text for cut, text in CUT.items()},
    **TINY,
    "overwritten/train.log": hf_steps(3) + hf_summary(40),
    **folder("reused/out", 200.5, 4.0, max_length=64),
    **{f"reused/out/{place}adapter_config.json": adapter(r=16) for place in ("", "checkpoint-20/")},
}


def rows(warehouse, case, view="runs"):
    own = "SELECT source_id FROM sources WHERE contains(path, $case)"
    sql = f"SELECT * EXCLUDE (source_id) FROM {view} WHERE source_id IN ({own}) ORDER BY run_id, source_line"
    return warehouse.sql(sql, {"case": f"/{case}/"})


@pytest.fixture(scope="module")
def twice(tmp_path_factory):
    """The warehouse after both ingests, the folder, and each case's runs after the first."""
    root = tmp_path_factory.mktemp("logs")
    warehouse = Warehouse(root / "warehouse")
    warehouse.ingest(write(root / "in", EARLY))
    early = {case: rows(warehouse, case) for case in ("growing", "cut", "tiny", "copies", "overwritten")}
    warehouse.ingest(write(root / "in", LATE))
    return warehouse, root / "in", early


def test_half_written_and_then_complete_is_as_if_complete(twice, warehouse):
    grown, root, early = twice
    warehouse.ingest(root / "growing")
    assert len(early["growing"]) == 2
    assert rows(grown, "growing")["run_id"].equals(early["growing"]["run_id"])
    for view in ("runs", "steps"):
        assert rows(grown, "growing", view).rows() == rows(warehouse, "growing", view).rows()
    # The first block of records is stored once.
    assert grown.sql("SELECT count(*) FROM stored.log_records WHERE step = 100").item() == 1


def test_an_overwritten_log_is_a_new_run_even_if_it_opens_alike(twice):
    warehouse, _, early = twice
    rates = dict(rows(warehouse, "overwritten")["run_id", "tokens_per_second"].rows())
    assert rates.pop(early["overwritten"]["run_id"].item()) == 2000
    assert list(rates.values()) == [2500]


def test_a_run_that_overwrites_its_folder_is_another_and_each_keeps_its_files(twice):
    runs = rows(twice[0], "reused").to_dicts()
    found = sorted((run["seq_len"], run["settings"]["r"], run["runtime_seconds"]) for run in runs)
    assert found == [(64, "16", 200.5), (128, "8", 260.1234)]


def test_the_id_stays_when_the_other_files_of_a_run_arrive(twice):
    warehouse, _, early = twice
    assert rows(warehouse, "tiny")["run_id", "num_tokens"].rows() == [
        (early["tiny"]["run_id"].item(), 40_960)
    ]


def test_a_log_cut_at_any_byte_is_the_run_that_it_grows_into(twice):
    warehouse, _, early = twice
    runs = rows(warehouse, "cut")
    assert runs["step_seconds"].to_list() == [60] * len(CUT)
    assert len(early["cut"]) > len(CUT) / 2
    assert set(early["cut"]["run_id"]) < set(runs["run_id"])


def test_a_copy_is_the_same_run_and_outlives_the_original(twice):
    warehouse, root, early = twice
    (run,) = early["copies"].rows()
    warehouse.remove(root / "copies/a.log")
    assert rows(warehouse, "copies").rows() == [run]
    warehouse.remove(root / "copies")
    assert all(
        warehouse.sql(f"FROM {view} WHERE run_id = $run", {"run": run[0]}).is_empty()
        for view in ("runs", "steps")
    )
