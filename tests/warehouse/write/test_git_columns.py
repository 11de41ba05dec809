import polars as pl

from ingest.records import conform
from warehouse.store.draft import Draft
from warehouse.store.snapshot import Snapshot
from warehouse.write.migrate.git_columns import git_columns


def test_a_commit_and_a_branch_leave_the_settings_and_the_ids_stay(tmp_path):
    settings = ['{"branch":"main","git_commit":"1234e56","rack":"a"}', '{"commit":"0f9e8d7"}', '{"rack":"a"}']
    draft = Draft(Snapshot(tmp_path))
    draft.add("runs", conform(pl.DataFrame({"run_id": ["a", "b", "c"], "settings": settings}), "runs"))
    git_columns(draft)
    assert draft.read("runs", ["run_id", "git_commit", "git_branch", "settings"]).rows() == [
        ("a", "1234e56", "main", '{"rack":"a"}'),
        ("b", "0f9e8d7", None, "{}"),
        ("c", None, None, '{"rack":"a"}'),
    ]
