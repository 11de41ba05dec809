"""The list of questions, by the job that a user has."""

import click

from warehouse.engine.session import Session

_RUNS = "FROM _runs"
_HISTORY = "FROM _runs WHERE measured_at IS NOT NULL OR framework_version IS NOT NULL"
# For each job: its questions, and the rows without which they have nothing to say.
_JOBS: dict[str, dict[str, str | None]] = {
    "Start here": {
        "run_list fastest compare scaling what_to_try": _RUNS,
        "regressions": _HISTORY,
        "predict recommend": None,
    },
    "Compare runs": {
        "diff compare_pairs scaling_steps scaling_limit node_cost failures outcomes": _RUNS,
        "energy": "FROM _runs WHERE gpu_power_avg_watts IS NOT NULL",
    },
    "Plan a job": {
        "fit fit_map max_batch min_gpus estimate plan coverage estimate_accuracy predict_accuracy": _RUNS,
        "next_runs": None,
    },
    "Watch for slow-downs": {"change_points history gate": _HISTORY, "whats_new": "FROM sources"},
    "Check the data": {
        "doubts": _RUNS,
        "freshness stale_data": "FROM sources",
        "rejected_rows": "FROM rejects",
    },
    "See where the time went": {
        "stalls": "FROM stored.log_records",
        "goodput": "FROM goodput",
        "gpu_hours queue_wait": "FROM jobs",
        "time_to_train": "FROM _runs WHERE framework = 'mlperf'",
    },
    "Use what vendors publish": {
        "recipe recipe_diff recipe_problems recipe_results": "FROM recipes",
        "launch_vs_recipe": "FROM launches",
        "versus_published": "FROM _runs WHERE is_published",
    },
}


def listing(session: Session, width: int) -> str:
    text, left = click.HelpFormatter(width=width, max_width=width), dict(session.questions)
    for job, groups in _JOBS.items():
        rows = []
        for names, needed in groups.items():
            mark = (
                "" if needed is None or len(session.select_here(f"{needed} LIMIT 1")) else " (no data here)"
            )
            shipped = [name for name in names.split() if name in left and left[name].is_shipped]
            rows += [(name, left.pop(name).question + mark) for name in shipped]
        with text.section(job):
            text.write_dl(rows)
    if left:
        with text.section("Your own"):
            text.write_dl([(name, query.question) for name, query in left.items()])
    text.write_paragraph()
    text.write_text("For a question's parameters and an example: tunehouse query NAME --help")
    return text.getvalue().rstrip()
