"""Where each fact of one run comes from, the arithmetic behind its rate, and any doubt."""

import os
from typing import Any

from ingest.errors import UsageError, did_you_mean
from warehouse.ask.answers import Answer
from warehouse.engine.session import Session
from warehouse.sqlfiles.definitions import expand
from warehouse.text.counting import counted

Row = dict[str, Any]
_SHOWN = 10
_NAMED = "FROM ({{ named_runs(path=$path) }}) ORDER BY path, run_id"
_FACTS = "SELECT name, value, origin, is_used, path FROM run_facts WHERE run_id = $run"
_ORDER = "ORDER BY starts_with(name, 'settings.'), name, is_used DESC, value, origin, path"
# Each checkpoint repeats its run's files.
_BRIEF = f"""
    SELECT name, value, origin, is_used, concat(
        replace(arg_min(path, (length(path), path)), $here || '/', ''),
        CASE WHEN count(path) > 1 THEN format(' and {{}} more', count(path) - 1) END
    ) AS path
    FROM ({_FACTS})
    GROUP BY name, value, origin, is_used
"""
_RUN = """
    SELECT
        metrics.*, runs.tokens_per_second IS NOT NULL AS has_job_rate, files.path,
        log.run_id IS NOT NULL AS is_logged, log.logs_totals, log.token_factor, log.total_flos, log.step_flos,
        CASE WHEN metrics.rate_basis = 'whole run' THEN log.evaluation_seconds ELSE rates.evaluation_seconds END
            AS evaluation_seconds,
        CAST(metrics.extra['flos_parameters'] AS BIGINT) AS flos_parameters
    FROM run_metrics AS metrics
    INNER JOIN runs ON metrics.run_id = runs.run_id
    LEFT JOIN sources AS files ON metrics.source_id = files.source_id
    LEFT JOIN stored.log_facts AS log ON metrics.run_id = log.run_id
    LEFT JOIN stored.log_rates AS rates ON metrics.run_id = rates.run_id
    WHERE metrics.run_id = $run
"""


def explain(session: Session, name: str, is_brief: bool = False) -> Answer:
    """The run's rows of `run_facts`, with the rest as notes. `is_brief` gives one row for files that agree."""
    run_id = run_id_of(session, name)
    found = session.select(_RUN, {"run": run_id})
    run = dict(zip(found.columns, found.fetchall()[0], strict=True))
    if is_brief:
        rows = session.select(f"FROM ({_BRIEF}) {_ORDER}", {"run": run_id, "here": os.getcwd()})
    else:
        rows = session.select(f"{_FACTS} {_ORDER}", {"run": run_id})
    doubt = f"Doubt: {run['doubt']}." if run["doubt"] else ""
    excluded = "It is excluded, so no answer counts it." if run["is_excluded"] else ""
    return Answer(rows, [note for note in (_outcome(run), *_arithmetic(run), doubt, excluded) if note])


def run_id_of(session: Session, name: str) -> str:
    found = session.select(expand(_NAMED).sql, {"run": name, "path": os.path.realpath(name)}).fetchall()
    if len(found) == 1:
        return str(found[0][0])
    if not found:
        names = session.select("SELECT DISTINCT run_name FROM runs WHERE run_name IS NOT NULL LIMIT 5000")
        hint = did_you_mean(name, [known for (known,) in names.fetchall()])
        raise UsageError(
            f'No run has the id or the name "{name}".{hint} '
            'List them with: tunehouse sql "SELECT run_id, run_name, model FROM runs"'
        )
    lines = ["  ".join(["", *filter(None, row)]) for row in found[:_SHOWN]]
    more = [f"  and {len(found) - _SHOWN:,} more"] if len(found) > _SHOWN else []
    raise UsageError("\n".join([f'"{name}" matches {len(found):,} runs. Give the id of one:', *lines, *more]))


def _number(value: float) -> str:
    return f"{value:,.1f}".removesuffix(".0") if value >= 1000 else f"{value:.4g}"


def _outcome(run: Row) -> str:
    name = f"Run {run['run_id']}" + (f" ({run['run_name']})" if run["run_name"] else "")
    verb = {"ran": "ran", "failed": "failed", "impossible": "is impossible"}[run["outcome"]]
    return f"{name} {verb}" + (f": {run['outcome_reason']}." if run["outcome_reason"] else ".")


def _arithmetic(run: Row) -> list[str]:
    seconds, samples, batch = run["step_seconds"], run["samples_per_second"], run["global_batch_size"]
    lines = [_timing(run)]
    if run["evaluation_seconds"] and run["rate_basis"]:
        lines.append(f"That leaves out {_number(run['evaluation_seconds'])} s of evaluation.")
    if seconds and samples and batch and abs(samples * seconds / batch - 1) < 0.005:
        lines.append(f"{batch:,} samples a step ÷ {_number(seconds)} s = {_number(samples)} samples/s.")
    elif samples:
        lines.append(f"The source's own figures give {_number(samples)} samples/s.")
    lines += [_tokens_from_flos(run), _token_rate(run)]
    if (run["token_factor"] or 1) < 1:
        lines.append(
            f"{round(1 / run['token_factor'])} GPUs share each batch, so the trainer's count is divided by that."
        )
    if run["tokens_per_second"] and (run["num_gpus"] or 1) > 1:
        per_gpu = _number(run["tokens_per_second_per_gpu"])
        lines.append(f"On {counted(run['num_gpus'], 'GPU')}, that is {per_gpu} tokens/s per GPU.")
    return lines


def _timing(run: Row) -> str:
    steps = counted(run["n_steps"], "step") if run["n_steps"] else "the steps"
    pace = f": {_number(run['step_seconds'])} s a step" if run["step_seconds"] else ""
    if run["rate_basis"] == "whole run":
        runtime = _number(run["runtime_seconds"] or 0)
        return f"The rate is that of the whole run of {runtime} s, start-up included{pace}."
    if run["rate_basis"]:
        file = run["path"].removeprefix(f"{os.getcwd()}/")
        statistic = "mean" if run["logs_totals"] else "median"
        return f"The rate is the steady state, the {statistic} of {steps} after the warm-up in {file}{pace}."
    return "" if run["is_logged"] else f"The figures are those of line {run['source_line']} of {run['path']}."


def _tokens_from_flos(run: Row) -> str:
    if not (parameters := run["flos_parameters"]):
        return ""
    flos, span = (run["total_flos"], "") if run["total_flos"] else (run["step_flos"], " a step")
    return (
        f"total_flos of {flos:.6g}{span} ÷ (6 × {parameters:,} parameters outside the embedding) = "
        f"{round(flos / 6 / parameters):,} tokens{span}, with padding."
    )


def _token_rate(run: Row) -> str:
    rate, seconds, basis = run["tokens_per_second"], run["step_seconds"], run["tokens_basis"]
    if rate is None:
        if per_gpu := run["tokens_per_second_per_gpu"]:
            return f"It did {_number(per_gpu)} tokens/s per GPU, on an unknown number of GPUs."
        if seconds or run["samples_per_second"]:
            unknown = [name for name in ("seq_len", "num_gpus", "global_batch_size") if run[name] is None]
            return f"It has no token rate: no file counts its tokens or gives its {' or '.join(unknown)}."
        return "No file gives its speed."
    result = f"{_number(rate)} tokens/s"
    if basis in ("nominal", "packed") and run["seq_len"]:
        limit = ", at most: samples may be shorter" if basis == "nominal" else ""
        unit = "sequences" if rate > 1.5 * (run["samples_per_second"] or rate) * run["seq_len"] else "samples"
        return f"{_number(rate / run['seq_len'])} {unit}/s × {run['seq_len']:,} tokens = {result} ({basis}{limit})."
    if not run["has_job_rate"]:
        return f"The stated rate per GPU × the GPUs = {result}."
    if run["rate_basis"] == "whole run" and run["num_tokens"]:
        return f"{run['num_tokens']:,} tokens ÷ {_number(run['num_tokens'] / rate)} s = {result}."
    if run["logs_totals"] and seconds:
        return f"{_number(rate * seconds)} counted tokens a step ÷ {_number(seconds)} s = {result}."
    return f"The source's own figures give {result}."
