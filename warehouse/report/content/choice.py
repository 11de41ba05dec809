"""How a section follows the reader's choice of model, method, GPU model and length.

The page only picks rows. So a column narrows a section only where the rows that it picks are the question's
answer for that value. A question that pools over a column is asked again for each of its values, or the page
says that the section is not narrowed by it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from warehouse.report.content.asking import Asker
from warehouse.report.content.model import CHOICE, Record, Result
from warehouse.report.spec import Section

_LENGTHS = "SELECT seq_len FROM run_metrics WHERE seq_len IS NOT NULL GROUP BY seq_len ORDER BY count(*) DESC, seq_len"
_MODELS_OF_JOBS = "SELECT DISTINCT model FROM _job_models WHERE model IS NOT NULL ORDER BY model"
# By question: the column that it pools over, and the query for the values that have an answer.
_POOLS = {
    "fastest": ("seq_len", _LENGTHS),
    "energy": ("seq_len", _LENGTHS),
    "whats_new": ("seq_len", _LENGTHS),
    "gpu_hours": ("model", _MODELS_OF_JOBS),
    "compare": ("model", None),
}
_MOST_VALUES = 16
# Open models that the page predicts if nobody has run them.
_COMMON_MODELS = (
    *("llama3.2-1b", "llama3.2-3b", "llama3.1-8b", "llama3.3-70b", "mistral-7b", "phi-4", "gpt-oss-20b"),
    *("qwen2.5-7b", "qwen2.5-14b", "qwen2.5-32b", "qwen2.5-72b", "gemma3-12b", "gemma3-27b"),
    *("qwen3-4b", "qwen3-8b", "qwen3-14b", "qwen3-32b", "qwen3-30b-a3b"),
)


@dataclass
class Following:
    # By what is chosen, the column of the rows that holds it.
    columns: dict[str, str]
    # Whether each row is of one run, and goes with that run's model, method, GPU model and length.
    is_by_run: bool = False
    # What the question was asked again by, the rows for each of its values, and the values that were not asked.
    again: str | None = None
    waiting: dict[Any, Callable[[], list[Record]]] = field(default_factory=dict)
    not_asked: list[Any] = field(default_factory=lambda: [None])

    def asked_rows(self) -> list[tuple[Any, Record]]:
        """Each row that was asked again, after its value. The rows of one call for all values name their own."""
        return [
            (row.get("breakdown", row.get("model")) if value is None else value, row)
            for value, rows in self.waiting.items()
            for row in rows()
        ]


def following(asker: Asker, result: Result[Any]) -> Following:
    entry = result.entry
    # An alert is about all runs, whatever is chosen.
    follows = Following(
        {name: name for name in CHOICE if name in result.columns and isinstance(entry, Section)}
    )
    if not (asker.is_shipped(entry.query) and result.rows and isinstance(entry, Section)):
        return follows
    follows.is_by_run = entry.query == "goodput"
    if entry.query == "recommend" and not any(call["model"] or call["other_models"] for call in result.bound):
        follows.again, follows.not_asked = "model", [*{row["model"] for row in result.records}]
        others = ",".join(name for name in _COMMON_MODELS if name not in follows.not_asked)
        follows.waiting[None] = asker.ask_again(result, {"other_models": others})
    by = {call.get("by") for call in result.bound}
    if entry.query == "energy":
        follows.columns = {name: name for name in follows.columns if by <= {"workload", name}}
    elif len(by) == 1 and by <= set(CHOICE):
        for column in {"name", "breakdown"} & set(result.columns):
            follows.columns[result.bound[0]["by"]] = column
    pooled, values_sql = _POOLS.get(str(entry.query), ("", None))
    if not pooled or any(call.get(pooled) is not None for call in result.bound) or pooled in by:
        return follows
    follows.columns.pop(pooled, None)
    if values_sql:
        values = [value for (value,) in asker.session.select(values_sql).fetchall()]
        follows.again, follows.not_asked = pooled, [None, *values[_MOST_VALUES:]]
        for value in values[:_MOST_VALUES]:
            follows.waiting[value] = asker.ask_again(result, {pooled: value})
    elif by == {None} and all(call["axis"] != pooled for call in result.bound):
        # One call gives the rows of every model.
        follows.again = pooled
        follows.waiting[None] = asker.ask_again(result, {"by": pooled})
    return follows
