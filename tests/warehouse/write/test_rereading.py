"""A file that grows, moves or gets new options gives no run twice, and loses none."""

import shutil
from itertools import product

import pytest

from tests.ingest.readers.run_folder.folders import write
from tests.support import one, run, write_rows
from warehouse import TunehouseError

pytestmark = pytest.mark.slow

HEADER = "model,gpu_model,num_gpus,seq_len,batch_size,tokens_per_second\n"


def lines(*rates, model="m"):
    return HEADER + "".join(f"{model},H100-SXM,1,1024,8,{rate}\n" for rate in rates)


def column(warehouse, name, order="tokens_per_second"):
    view = "run_metrics" if name == "is_excluded" else "runs"
    return warehouse.sql(f"SELECT {name} FROM {view} ORDER BY {order}").to_series().to_list()


def test_a_half_written_last_line_gives_way_to_the_whole_one(warehouse, tmp_path):
    whole = {cut: lines(97000, 98000, model=f"m{cut}") for cut in (1, 4, 6, 12)}
    warehouse.ingest(write(tmp_path / "in", {f"{cut}.csv": text[:-cut] for cut, text in whole.items()}))
    warehouse.ingest(write(tmp_path / "in", {f"{cut}.csv": text for cut, text in whole.items()}))
    runs = warehouse.sql("SELECT model, tokens_per_second FROM runs").rows()
    assert sorted(runs) == sorted((f"m{cut}", rate) for cut in whole for rate in (97000, 98000))
    assert one(warehouse, "SELECT count(*) FROM rejects WHERE is_latest") == 0
    assert warehouse.check().is_sound


def test_a_new_option_reaches_the_rows_that_the_file_still_holds(warehouse, tmp_path):
    """Each file has two nights. The second comes before the option, or at once with it."""
    nights = [[(1,), (1, 2)], [(1,), (2, 1)], [(3, 1), (1, 2)]]
    cases = {f"m{number}": case for number, case in enumerate(product(nights, (False, True)))}

    def ingest(night, **options):
        files = {
            f"{name}.csv": lines(*rates[night(at_once)], model=name)
            for name, (rates, at_once) in cases.items()
        }
        warehouse.ingest(write(tmp_path / "in", files), **options)
        return warehouse.sql("SELECT model, dtype, run_id, source_id FROM runs ORDER BY tokens_per_second")

    ingest(lambda at_once: 0)
    before = ingest(lambda at_once: 0 if at_once else 1)
    after = ingest(lambda at_once: 1, set={"dtype": "bf16"})
    for name, (rates, _) in cases.items():
        assert (
            after.filter(model=name)["dtype"].to_list()
            == ["bf16", "bf16", None][: len({*rates[0], *rates[1]})]
        )
    assert set(before.drop("dtype").rows()) <= set(after.drop("dtype").rows())
    assert warehouse.sql("SELECT DISTINCT max(version), count(*) FROM sources GROUP BY path").rows() == [
        (2, 2)
    ]
    assert warehouse.check().is_sound


def test_an_option_that_changes_the_figures_finds_the_rows_of_earlier_versions(load, warehouse):
    text = "model;batch_size;tokens_per_second\n"
    load(text + "m;1;1.234\n", "a.csv", decimal=".")
    load(text + "m;2;2.345\nm;1;1.234\n", "a.csv")
    ids = column(warehouse, "run_id")
    result = load(text + "m;2;2.345\nm;1;1.234\n", "a.csv", decimal=",")
    assert (column(warehouse, "tokens_per_second"), column(warehouse, "run_id")) == ([1234, 2345], ids)
    assert result.changes[0] == "Changed 2 stored runs, in tokens_per_second."


def test_an_overwritten_file_under_another_version_adds_runs_though_some_figures_are_equal(load, warehouse):
    load(lines(1, 2, ""), "a.csv", set={"framework_version": "1"})
    load(lines(1, 3, ""), "a.csv", set={"framework_version": "2"})
    assert one(warehouse, "SELECT count(*) FROM runs") == 6


def test_a_repeated_or_once_rejected_line_never_takes_the_place_of_history(load, warehouse):
    text = "model;tokens_per_second\n"
    load(text + "m;7\n", "a.csv", decimal=".")
    load(text + "m;1.234\nm;1.234\nm;2,5\n", "a.csv")
    warehouse.ingest(decimal=",")
    assert column(warehouse, "tokens_per_second") == [2.5, 7, 1234]


def test_an_exclusion_lasts(warehouse, tmp_path):
    changes = {"option": {"set": {"dtype": "bf16"}}, "toml": {}, "replace": {"replace": True}}
    changes["both"] = changes["option"] | changes["replace"]
    for rates in ((1,), (1, 2)):
        warehouse.ingest(
            write(tmp_path / "in", {f"{name}/a.csv": lines(*rates, model=name) for name in changes})
        )
    warehouse.exclude(*warehouse.sql("FROM runs WHERE tokens_per_second = 1")["run_id"], reason="a bad node")
    write(tmp_path / "in", {"toml/tunehouse.toml": '[set]\noptimizer = "lion"\n'})
    for name, options in changes.items():
        assert warehouse.ingest(tmp_path / "in" / name, **options).files
    assert column(warehouse, "is_excluded") == [True] * 4 + [False] * 4
    assert warehouse.check().is_sound


def test_an_exclusion_that_matches_no_run_is_told(load, warehouse, cli):
    load(lines(1), "a.csv")
    warehouse.exclude(run_id := one(warehouse, "SELECT run_id FROM runs"), reason="a bad node")
    assert f"1 excluded run, such as {run_id}" in "".join(load(lines(2), "a.csv", replace=True).note_lines())
    result = cli("check")
    assert (result.exit_code, f"tunehouse include {run_id}" in result.stdout) == (3, True)
    warehouse.include(run_id)
    assert warehouse.check().is_sound


@pytest.mark.parametrize(("copy_first", "dtypes"), [(False, ["bf16"]), (True, ["bf16", None])])
def test_a_new_copy_takes_its_originals_options_and_an_older_one_shares_no_id(
    load, warehouse, copy_first, dtypes
):
    if copy_first:
        load(lines(1), "a.csv")
        load(lines(1), "b.csv")
    load(lines(1), "a.csv", set={"dtype": "bf16"})
    load(lines(1), "b.csv")
    assert column(warehouse, "dtype", "dtype") == dtypes
    assert len(set(column(warehouse, "run_id"))) == len(dtypes)


def test_a_failure_that_comes_back_is_a_new_run(warehouse, tmp_path):
    nights = [1000, "", 1010, "", 1000]

    def ingest(night, more=""):
        firsts = {"appended": 0, "overwritten": night}
        files = {
            f"{name}.csv": lines(*nights[first : night + 1], model=name) + more
            for name, first in firsts.items()
        }
        warehouse.ingest(write(tmp_path / "in", files))

    for night in range(len(nights)):
        ingest(night)
    history = """
        SELECT is_valid, run_id FROM runs JOIN sources USING (source_id) WHERE model <> 'other' ORDER BY model, version
    """
    before = warehouse.sql(history)
    assert before["is_valid"].to_list() == [True, False, True, False, True] * 2
    ingest(len(nights) - 1, "other,H100-SXM,1,1024,8,5\n")
    warehouse.ingest(set={"dtype": "bf16"})
    assert warehouse.sql(history).rows() == before.rows()


@pytest.fixture
def moved(warehouse, tmp_path):
    (old := tmp_path / "old").mkdir()
    (old / "a.csv").write_text(lines(1))
    (old / "b.csv").write_text(lines(2, 3))
    warehouse.ingest(old, set={"dtype": "bf16"})
    return old.rename(tmp_path / "new")


@pytest.mark.parametrize("rates", [(2, 3, 4), (4, 3)])
def test_a_moved_folder_keeps_its_options_and_history(warehouse, moved, rates):
    (moved / "b.csv").write_text(lines(*rates))
    assert "has moved to" in next(warehouse.ingest(moved).note_lines())
    assert (column(warehouse, "tokens_per_second"), set(column(warehouse, "dtype"))) == (
        [1, 2, 3, 4],
        {"bf16"},
    )
    assert not warehouse.ingest().needs_attention
    assert one(warehouse, "SELECT count(*) FROM sources WHERE path LIKE '%/old/%'") == 0

    assert warehouse.remove(moved.with_name("old")).removed == {}

    (old := moved.with_name("old")).mkdir()
    (old / "a.csv").write_text(lines(5))
    assert warehouse.ingest(old).added == {"runs": 1}
    assert warehouse.check().is_sound


def test_a_folder_that_may_have_moved_is_pointed_out(warehouse, moved):
    for name in ("a.csv", "b.csv"):
        (moved / name).write_text(lines(9))
    assert f"tunehouse remove {moved.with_name('old')}" in next(warehouse.ingest(moved).note_lines())


def test_a_link_is_followed_to_where_it_points_today(warehouse, tmp_path):
    latest = tmp_path / "latest"
    for rate in (1, 2):
        (tmp_path / str(rate)).mkdir()
        (tmp_path / str(rate) / "a.csv").write_text(lines(rate))
        latest.unlink(missing_ok=True)
        latest.symlink_to(str(rate))
        warehouse.ingest(latest, set={"dtype": "bf16"}) if rate == 1 else warehouse.ingest()
    assert column(warehouse, "dtype") == ["bf16", "bf16"]
    warehouse.remove(latest)
    assert column(warehouse, "tokens_per_second") == [1]


def test_what_tunehouse_wrote_is_loaded_only_if_it_is_named(warehouse, tmp_path):
    write_rows(tmp_path / "a.csv", [run(), run(num_gpus=2)])
    warehouse.ingest(tmp_path)
    warehouse.export(tmp_path / "export")
    (tmp_path / "spec.toml").write_text('title = "t"\n[[section]]\ntitle = "all"\nsql = "FROM configs"\n')
    warehouse.report(tmp_path / "spec.toml", tmp_path / "report")
    shutil.copy(tmp_path / "a.csv", tmp_path / "export" / "mine.csv")
    for name in ("", "**/*.csv"):
        warehouse.ingest(tmp_path / name)
    for name in ("**/*.parquet", "warehouse/snapshots", "export/views/*"):
        with pytest.raises(TunehouseError, match="Tunehouse wrote"):
            warehouse.ingest(tmp_path / name)
    assert one(warehouse, "SELECT count(*), (SELECT count(*) FROM sources) FROM runs") == (2, 2)
    assert warehouse.ingest(tmp_path / "export/views/runs.parquet").rows_read == 2


def test_a_refused_file_is_listed_until_it_loads_or_is_removed(load, warehouse, tmp_path):
    load(lines(1), "a.csv")
    for name in ("a.csv", "b.csv"):
        with pytest.raises(TunehouseError):
            load("", name)
    refused = "SELECT parse_filename(path), left(reason, 18) FROM refused_files ORDER BY 1"
    assert warehouse.sql(refused).rows() == [("a.csv", "the file is empty."), ("b.csv", "the file is empty.")]
    assert len(warehouse.history()) == 1
    load(lines(1), "a.csv")
    warehouse.remove(tmp_path / "b.csv")
    assert warehouse.sql(refused).is_empty()
