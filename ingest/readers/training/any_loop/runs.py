"""From the figures that a loop prints to those of its steps: what a label leaves open, arithmetic settles."""

import math
import shlex
from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from ingest.readers.training.any_loop.figures import SPEEDS
from ingest.vocabulary.config_keys import Facts

_FIGURES = (
    *SPEEDS,
    *("total", "passes", "loss", "mfu", "some_mfu", "tflops", "memory", "job_tokens", "some_tokens"),
    *("bar_seconds", "bar_pace", "shown_seconds"),
)
# Decisions rest on a run's first steps, so that a log that has grown is read as it was before.
_FIRST = 24
_STEP, _EPOCH = pl.col("step"), pl.col("epoch")
_NONE = pl.lit(None, pl.Float64)
_SETTLED_BY = {
    "some_rate": ("tokens_per_second", "tokens_per_second_per_gpu"),
    "some_tokens": ("num_tokens",),
    "some_samples": ("samples_per_second",),
}


@dataclass
class Run:
    steps: pl.DataFrame
    # Of the header, and then all that is found out. `labels` has the loop's own word for each figure.
    facts: Facts
    labels: dict[str, str]

    def usual(self, value: pl.Expr) -> float | None:
        median = self.steps.head(_FIRST).select(value.fill_nan(None).median()).item()
        return median if median is not None and 0 < median < math.inf else None

    def has(self, name: str) -> bool:
        return self.usual(pl.col(name)) is not None

    def grows(self, name: str) -> bool:
        """Whether a figure is a running total."""
        first = self.steps.head(_FIRST)[name].drop_nulls()
        rises = first.diff().drop_nulls()
        return rises.len() > 1 and (rises > 0).sum() >= 0.9 * rises.len()

    def put(self, **figures: pl.Expr) -> None:
        self.steps = self.steps.with_columns(**figures)

    def doubt(self, text: str) -> None:
        self.facts["problem"] = "; ".join(filter(None, [self.facts.get("problem"), text]))


def split_runs(steps: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """The steps of each start. Numbers that begin again in each epoch are made to go on."""
    steps = steps.with_columns(_NONE.alias(name) for name in _FIGURES if name not in steps.columns)
    is_bar = pl.col("counter") == "bar"
    # A bar is drawn before its first step, and again whenever something is printed.
    steps = steps.filter(~is_bar | (_STEP > 0)).filter(~is_bar | _STEP.ne_missing(_STEP.shift()))
    falls = (_STEP.diff() < 0).fill_null(False)
    is_new_epoch = falls & (_EPOCH.diff() > 0).fill_null(False)
    # Another rank's print may come a step late.
    is_start = falls & ~is_new_epoch & (_STEP.shift() - 1 > _STEP) & (_STEP.cum_min().shift() >= _STEP)
    before = pl.max_horizontal(pl.col("total").shift(), _STEP.shift() + (_STEP == 0))
    steps = steps.with_columns(start=is_start.cum_sum(), is_warmup=is_new_epoch, offset=is_new_epoch * before)
    steps = steps.with_columns(step=_STEP + pl.col("offset").fill_null(0).cum_sum().over("start"))
    yield from steps.partition_by("start", maintain_order=True)


def _near(value: float | None, other: float | None, share: float = 0.1) -> bool:
    return bool(value and other and abs(value / other - 1) <= share)


def _per_step(name: str) -> pl.Expr:
    return pl.when(_STEP.diff() > 0).then(pl.col(name).diff() / _STEP.diff())


def settle_bare_time(run: Run) -> None:
    """A mere `time` is a running total, or that of one step, or of all steps since the line before."""
    seconds, label = pl.col("some_seconds"), run.labels.get("some_seconds", "")
    if not (usual := run.usual(seconds)) or run.has("step_seconds"):
        return
    every = run.usual(_STEP.diff().replace(0, None)) or 1
    clocked = run.usual(_per_step("clock_seconds"))
    # Three step times may rise by chance, but hardly by the same amount.
    rises = run.steps.head(_FIRST).select(_per_step("some_seconds")).to_series().drop_nulls().to_list()
    is_steady = len(rises) > 4 or all(_near(rise, rises[-1], 0.3) for rise in rises)
    rate = run.usual(pl.coalesce("job_rate", "some_rate", "device_rate"))
    if run.grows("some_seconds") and (is_steady or "elapsed" in label):
        run.put(elapsed=pl.coalesce("elapsed", seconds))
    elif every == 1 or _near(usual, clocked, 0.3):
        run.put(step_seconds=seconds)
    elif _near(usual / every, clocked, 0.3) or "elapsed" in label:
        run.put(step_seconds=seconds / pl.when(_STEP.diff() > 0).then(_STEP.diff()))
    elif clocked or run.has("steps_per_second"):
        return
    elif label == "dt":
        run.put(step_seconds=seconds)
    elif rate and _is_round(rate * usual) != _is_round(rate * usual / every):
        run.put(step_seconds=seconds if _is_round(rate * usual) else seconds / every)
    else:
        flag = shlex.quote(f"{label}=step_seconds")
        run.doubt(
            f'"{label}" may be the time of one step or of {every:g}, so it is not used; if of one, give --map {flag}'
        )


def _is_round(tokens: float) -> bool:
    """Whether a step is likely to hold so many tokens: a power of two, or three times one."""
    return any(_near(tokens, base * 2 ** round(math.log2(tokens / base)), 0.003) for base in (1, 3))


def sum_passes(run: Run) -> None:
    """Where lines count both passes and steps, their time is that of one pass."""
    if not run.has("passes"):
        return
    ends = run.steps.head(50 * _FIRST).filter(_STEP.diff() > 0)
    span = ends.select(pl.coalesce(_per_step("passes").median(), (pl.col("passes") / _STEP).first())).item()
    if span is None and run.steps["passes"].n_unique() > 1:
        run.put(step_seconds=_NONE)
    if not span or round(span) <= 1:
        return
    is_last = (_STEP.diff() > 0).fill_null(False)
    step = is_last.shift().fill_null(False).cum_sum()
    if run.steps.select((pl.col("passes").diff() > 1).any()).item() and run.has("step_seconds"):
        run.doubt("its step time is worked out from the passes that it logs, which are not all")
    is_of_step = pl.col("passes") > pl.col("passes").max() - span
    run.put(step_seconds=pl.col("step_seconds").filter(is_of_step).mean().over(step) * span)
    run.steps = run.steps.filter(is_last)
    run.facts["grad_accum"] = round(span)


def choose_clock(run: Run) -> None:
    """A step's own time outweighs a running total, that a mean so far, and that the times of the lines."""
    seconds = pl.coalesce("step_seconds", 1 / pl.coalesce("steps_per_second", "device_steps_per_second"))
    run.put(elapsed=pl.col("elapsed") if run.grows("elapsed") else _NONE)
    if not run.has("elapsed") and not run.usual(seconds):
        seconds = pl.col("mean_seconds")
    run.put(logged_seconds=seconds, shown_seconds=pl.coalesce("shown_seconds", 1 / pl.col("bar_pace")))
    # A validation at step 0 comes before the first step, whose compiling is then in the next total.
    is_before = (_STEP == 0) & pl.col("loss").is_null() & pl.col("elapsed").is_not_null()
    run.put(is_warmup=pl.col("is_warmup") | is_before.shift(fill_value=False))
    elapsed = run.steps["elapsed"].head(_FIRST).drop_nulls()
    ticks = (tick for tick in (60, 6, 1, 0.6, 0.1) if ((elapsed / tick).round(6) % 1 == 0).all())
    run.put(clock_tick=pl.lit(float(next(ticks, 0.01)) if elapsed.len() else 1.0))
    run.facts["logs_totals"] = run.facts["is_averaged"] = not run.has("logged_seconds")


def count_gpus(run: Run) -> None:
    """The job's rate over one GPU's."""
    job = pl.coalesce("job_rate", "some_rate", _per_step("job_tokens") / pl.col("logged_seconds"))
    if count := run.usual(job / pl.col("device_rate")):
        is_whole = _near(count, round(count), 0.02)
        if is_whole and (round(count) > 1 or run.facts.get("framework")):
            run.facts.setdefault("num_gpus", round(count))
        run.put(job_rate=pl.coalesce("job_rate", "some_rate") if count > 0.98 else _NONE, some_rate=_NONE)
        run.put(job_tokens=pl.col("job_tokens") if is_whole else _NONE)


def settle_scope(run: Run) -> None:
    """A mere `tok/s` is the job's or one GPU's. If a step's tokens do not tell, the run's other files may."""
    tokens, gpus = run.facts.get("_step_tokens"), run.facts.get("num_gpus")
    if tokens and not any(map(run.has, ("job_rate", "device_rate", "some_rate"))):
        run.facts["counted_step_tokens"] = tokens
    if not tokens and "global_batch_size" in run.facts and "seq_len" in run.facts:
        tokens = run.facts["global_batch_size"] * run.facts["seq_len"]
    counted = run.usual(pl.col("some_rate") * pl.col("logged_seconds"))
    if _near(counted, tokens):
        run.put(job_rate=pl.col("some_rate"), some_rate=_NONE)
    elif tokens and gpus and _near(counted, tokens / gpus):
        run.put(device_rate=pl.col("some_rate"), some_rate=_NONE)
    if _near(
        run.usual(pl.col("some_samples") * pl.col("logged_seconds")), run.facts.get("global_batch_size")
    ):
        run.put(job_samples=pl.col("some_samples"), some_samples=_NONE)
    run.put(**{name: pl.col(name) if run.grows(name) else _NONE for name in ("job_tokens", "some_tokens")})
    if any(map(run.has, ("job_rate", "device_rate"))):
        return
    if name := next(filter(run.has, _SETTLED_BY), None):
        label = run.labels[name]
        flags = " or ".join(f"--map {shlex.quote(f'{label}={column}')}" for column in _SETTLED_BY[name])
        whose = "" if name == "some_rate" else "if the job's, "
        run.facts["scope_doubt"] = f"\"{label}\" may be the whole job's or one GPU's; {whose}give {flags}"
        run.put(
            **{
                f"job_{name}": pl.coalesce(f"job_{name}", f"some_{name}")
                for name in ("rate", "tokens", "samples")
            }
        )


def drop_unsure_batch(run: Run) -> None:
    """Under gradient accumulation, an unknown loop's step may be one pass, and a batch would give a wrong rate."""
    if run.facts.get("grad_accum", 1) > 1 and not run.facts.get("framework"):
        for name in ("grad_accum", "global_batch_size", "micro_batch_size"):
            run.facts.pop(name, None)


RULES = (settle_bare_time, sum_passes, choose_clock, count_gpus, settle_scope, drop_unsure_batch)


def settled(run: Run) -> pl.DataFrame:
    """The steps, with the columns of `trainers.any_loop.FIGURES`."""
    for rule in RULES:
        rule(run)
    is_fraction = (run.usual(pl.col("some_mfu")) or 1) < 1 and run.facts.get("framework")
    mfu = pl.col("some_mfu") * 100 if is_fraction else pl.when(pl.col("some_mfu") > 1).then("some_mfu")
    return run.steps.select(
        *("source_line", "logged_seconds", "bar_seconds", "shown_seconds", "clock_tick"),
        progress="step",
        # A line's time may stand for the steps since the line before, but step 0 has none before it.
        steps_since=pl.when(_STEP == 0).then(1),
        logged_loss="loss",
        elapsed_seconds="elapsed",
        logged_job_rate="job_rate",
        logged_device_rate="device_rate",
        logged_sample_rate="job_samples",
        tokens_seen="job_tokens",
        logged_tflops="tflops",
        logged_mfu_pct=pl.coalesce("mfu", mfu),
        logged_memory_gib="memory",
        is_warmup=pl.col("is_warmup").cast(pl.Int8),
    )
