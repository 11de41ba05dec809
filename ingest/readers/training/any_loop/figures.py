"""What the numbers of a line mean, by their labels and units. Lines that differ only in numbers have one *shape*."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache

from ingest.vocabulary.headers import header_key

# In a syntax that both Python and Polars read. A sign stays in the shape.
NUMBER = r"(?:[0-9]{1,3}(?:,[0-9]{3})+\b|[0-9]+)(?:\.[0-9]+)?(?:[eE][-+]?[0-9]{1,3}\b)?|\b(?:nan|NaN|inf)\b"
COUNTER = r"(?:global[ _]?)?(?:steps?|iter(?:ation)?s?|itr|it|updates?|batch(?:es)?)"
# Each of these alone is enough to time a step.
SPEEDS = (
    *("step_seconds", "steps_per_second", "device_steps_per_second", "mean_seconds", "some_seconds"),
    "elapsed",
    *("job_rate", "device_rate", "some_rate", "job_samples", "some_samples"),
)

_COUNTER = re.compile(
    rf"(?<![^\W_])(?<![_/])(?P<word>{COUNTER})(?:\(train\))?['\"]?[ :=(\[]{{0,4}}(?P<at>#)"
    r"(?P<total> ?(?:/|of) ?#)?(?! ?(?:m?s\b|%|:#))"
    rf"|(?P<before>#) ?/ ?# (?P<after>{COUNTER})\b|(?<![#/])(?P<bare>#)/#\]? (?=\w*loss)"
    r"|epoch\W{0,3}#(?:/#)?\]?[:,]? ?\[ ?(?P<within>#)/#\]"
)
_NO_COUNTER = re.compile(
    r"\b(?:per|max|total|num|warmup|micro|mini|accumulation|every|at|from|to|after|for|best|last|skipped|nan|of) $"
    r"|epoch[ :\[]{1,3}$"
)
_BAR = re.compile(
    r"#%\|[^|]*\| ?(?P<at>#)/# \[(?P<clock>#(?::#){1,2})"
    r"<[#:?]+, (?:(?P<pace>#)|\?)(?P<unit>[a-z]+/[a-z]+)"
)
_EPOCH = re.compile(r"(?<![^\W_])(?<![_/])epoch['\"]?[ :=\[]{0,3}#")
_NOT_TRAINING = re.compile(
    r"(?<![a-z])(?:eval|val(?![a-z])|valid|test(?:ing)?\b(?![./])|predict|infer|generat|sampling|sanity|download|"
    r"load|sav(?:e|ing)|checkpoint|tokeniz|compil|warmup_step)"
)
_TIME_UNITS = {"ms": 1e-3, "msec": 1e-3, "s": 1.0, "sec": 1.0, "secs": 1.0, "second": 1.0, "seconds": 1.0}
_TIME_UNITS |= dict.fromkeys(("m", "min", "mins", "minutes"), 60.0) | dict.fromkeys(
    ("h", "hr", "hours"), 3600.0
)
_SIZES = {"gib": 1.0, "gb": 1e9 / 2**30, "mib": 1 / 1024, "mb": 1e6 / 2**30}
_CLOCK = "h:m:s"
_PLAIN_UNIT = "|".join([*_TIME_UNITS, *_SIZES])
_UNIT = re.compile(rf" ?([a-z]+(?:(?:/| per )[a-z]+)+|(?:{_PLAIN_UNIT}|tflops?|k?tps)\b|%(?: (?:\S+ )?mfu)?)")
_SEPARATOR = re.compile(r"[|,;\[\]{}]| - |\((?![a-z/ ]+\))|^\)")
_SAME_WORDS = {
    **dict.fromkeys(("tok", "toks", "token", "tokens"), "tokens"),
    **dict.fromkeys(("sample", "samples", "seq", "seqs", "sequences", "examples", "ex"), "samples"),
    **dict.fromkeys(
        ("it", "iter", "iters", "iteration", "iterations", "steps", "batch", "batches", "update"), "step"
    ),
    **dict.fromkeys(("sec", "secs", "second", "seconds"), "s"),
    **dict.fromkeys(("device", "dev", "chip", "rank", "local"), "gpu"),
    **dict.fromkeys(("world", "overall", "aggregate", "total"), "global"),
    **dict.fromkeys(("average", "mean"), "avg"),
    **dict.fromkeys(("duration", "took", "timing", "dt"), "time"),
    "training": "train",
    "tps": "tokens s",
    "ktps": "k tokens s",
    "ktok": "k tokens",
    "tgs": "tokens s gpu",
}
_FILLERS = {"per", "train", "throughput", "speed", "perf", "avg", "current", "approx", "in", "info", "system"}
_MAPPED = {
    "tokens_per_second": "job_rate",
    "tokens_per_second_per_gpu": "device_rate",
    "samples_per_second": "job_samples",
    "num_tokens": "job_tokens",
}
# By a label's `header_key`: a column of `runs` or one of our figures, and its factor.
Names = tuple[tuple[str, tuple[str, float]], ...]


@dataclass
class Shape:
    # Each figure is a sum of the line's numbers, given by their places, times factors.
    figures: dict[str, list[tuple[int, float]]] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    # The word for a step, or `bar`; None for a line without one.
    counter: str | None = None
    shows_training: bool = False


@lru_cache(maxsize=4096)
def read_shape(text: str, names: Names = ()) -> Shape:
    """Of a line in lower case, with `#` for each number.

    >>> read_shape("iter #: time #ms, mfu #%").figures
    {'some_seconds': [(1, 0.001)], 'mfu': [(2, 1.0)], 'step': [(0, 1.0)]}
    """
    shape = Shape()

    def take(name: str, start: int, *factors: float) -> None:
        place = text.count("#", 0, start)
        shape.figures.setdefault(name, list(enumerate(factors or [1.0], place)))

    if epoch := _EPOCH.search(text):
        take("epoch", epoch.end() - 1)
    bar = _BAR.search(text)
    counters = [found for found in _COUNTER.finditer(text) if not _NO_COUNTER.search(text, 0, found.start())]
    # Beside `step`, `iter` counts the passes of gradient accumulation.
    counters.sort(key=lambda found: "step" not in (found["word"] or ""))
    rest = text
    for found in filter(None, (bar, epoch, *counters)):
        rest = rest[: found.start()] + "|" * len(found[0]) + rest[found.end() :]
    is_evaluation = False
    for label, unit, start, factors in _labelled(rest):
        is_evaluation |= "loss" in label and bool(_NOT_TRAINING.search(label))
        if meant := _meaning(label, unit, dict(names)):
            take(meant[0], start, *(meant[1] * factor for factor in factors))
            shape.labels.setdefault(meant[0], unit if "/" in unit or not label else label)
    if bar and not (counters and not shape.figures.keys().isdisjoint(SPEEDS)):
        if not re.fullmatch(rf"{COUNTER}/s|s/{COUNTER}", bar["unit"]):
            return Shape()
        shape.counter, opening = "bar", text[: bar.start()]
        take("step", bar.start("at"))
        take("total", bar.end("at"))
        take("bar_seconds", bar.start("clock"), *(3600.0, 60.0, 1.0)[-bar["clock"].count("#") :])
        if bar["pace"]:
            take("bar_pace" if bar["unit"].endswith("/s") else "shown_seconds", bar.start("pace"))
        # The bars of other work say what they count.
        if re.search(r"[a-z]", opening) and not re.search(rf"train|epoch|loss|{COUNTER}\b", opening):
            return Shape()
    elif counters:
        first, *others = counters
        shape.counter, opening = first["word"] or first["after"] or "step", text[: first.start()]
        take("step", at := max(map(first.start, ("at", "before", "bare", "within"))))
        if first["total"] or not first["word"]:
            take("total", at + 1)
        if others and (others[0]["word"] or "").startswith("it"):
            take("passes", others[0].start("at"))
    else:
        return shape
    # What stands in brackets or before a colon and a space is mostly the logger's own.
    opening = re.sub(r"\S*\.py\S*|\S*/\S+/\S*", "", opening)[-40:]
    if _NOT_TRAINING.search(opening) or (
        is_evaluation and shape.figures.keys().isdisjoint(("loss", "elapsed"))
    ):
        return Shape()
    shape.shows_training = bool(
        re.search(r"(?<![a-z])(?:train(?:ing)?(?![a-z.])|lr\b|learning.rate|grad)", text)
    )
    return shape


def _labelled(text: str) -> Iterator[tuple[str, str, int, tuple[float, ...]]]:
    """Each number's label, unit and place, and what to multiply it by: a clock has several numbers."""
    done = 0
    # A digit inside a word, as in `bf16`, belongs to a label.
    for found in re.finditer(r"(?<![a-z#])#(?::#:#)?(?![_#])", text):
        if found.start() < done:
            continue
        label = _SEPARATOR.split(text[done : found.start()])[-1]
        done = found.end()
        # Elsewhere `m` is minutes.
        is_of_tokens = "tok" in label or text.startswith("m tok", done)
        times = {"k": 1e3, "m": 1e6 if is_of_tokens else 1.0}.get(text[done : done + 1], 1.0)
        times = 1.0 if text[done + 1 : done + 2].isalpha() else times
        done += times > 1
        unit = after[1] if (after := _UNIT.match(text, done)) else ""
        # In `loss 1.9 tok/s 24084`, it is the label of the next number.
        follows = r"['\"]?(?: ?[:=]| #)" if label.strip() else " ?[:=]"
        if after and not re.fullmatch(f"{_PLAIN_UNIT}|%", unit) and re.match(follows, text[after.end() :]):
            unit = "%" if unit.startswith("%") else ""
        elif after:
            done = after.end()
        factors = (3600.0, 60.0, 1.0) if len(found[0]) > 1 else (-times if label.endswith("-") else times,)
        # Neither part of `3m 20s` is the whole.
        if not re.match(r" ?#(?:m|s)\b", text[done:]) or unit not in ("m", "h"):
            yield label.strip(" :='\"-"), _CLOCK if len(factors) > 1 else unit, found.start(), factors
        else:
            done = text.index("#", done) + 1


def _meaning(label: str, unit: str, names: dict[str, tuple[str, float]]) -> tuple[str, float] | None:
    written = re.findall(r"[a-z]+", f"{label} {unit}".replace("bf#", ""))
    words = " ".join(_SAME_WORDS.get(word, word) for word in written).split()
    seconds = next((_TIME_UNITS[word] for word in reversed(words) if word in _TIME_UNITS), None)
    if given := names.get(header_key(label)) or names.get(header_key(unit)):
        name = _MAPPED.get(given[0], given[0])
        return name, given[1] * ((seconds or 1.0) if name in ("step_seconds", "elapsed") else 1.0)
    if _NOT_TRAINING.search(label):
        return None
    if unit == _CLOCK:
        is_total = re.fullmatch(r"(?:(?:total|train(?:ing)?|wall|elapsed|time)[ _]?)+", label)
        return ("elapsed", 1.0) if is_total else None
    if "loss" in words or "crossentropyloss" in words:
        return "loss", 1.0
    if "mfu" in words:
        return ("mfu", 1.0) if "%" in unit else ("some_mfu", 1.0)
    if {"tflop", "tflops"} & set(words) and "gpu" in words:
        return "tflops", 1.0
    if {"mem", "memory", "vram"} & set(words):
        size = next((_SIZES[word] for word in words if word in _SIZES), None)
        is_peak = {"peak", "max"} & set(words) and not {"cpu", "host", "ram", "rss"} & set(words)
        return ("memory", size) if size and is_peak else None
    times = 1e3 if "k" in words else 1.0
    scope = "device" if "gpu" in words else "job" if "global" in words else "some"
    core = " ".join(dict.fromkeys(word for word in words if word not in {*_FILLERS, "gpu", "global", "k"}))
    if core == "tokens s":
        return f"{scope}_rate", times
    if core == "samples s":
        return None if scope == "device" else (f"{scope}_samples", times)
    if core in ("tokens", "tokens seen", "consumed tokens", "tokens processed") and times == 1:
        return None if scope == "device" else (f"{scope}_tokens", 1.0)
    if core == "step s" and re.search(r"(?:/|per.)s(?:ec|econd)?$", unit if "/" in unit else label):
        return "device_steps_per_second" if scope == "device" else "steps_per_second", 1.0
    kind = set(core.split()) - _TIME_UNITS.keys()
    if seconds is None or not kind <= {"time", "step", "elapsed", "wall"}:
        return None
    if "step" in kind:
        return "mean_seconds" if "avg" in words else "step_seconds", seconds
    return "elapsed" if scope == "job" else "some_seconds", seconds
