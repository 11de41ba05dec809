"""Read a cell that holds more than its column's value: `8x A100`, `9.6s/it`, `16 * 60GiB`, `OOM`."""

import re
from collections.abc import Callable, Set
from itertools import permutations

from ingest.normalise.cells.switches import OUT_OF_MEMORY
from ingest.schema import TABLES
from ingest.vocabulary.headers import header_key, unit_factor
from ingest.vocabulary.labels import read_label
from ingest.vocabulary.names import KNOWN_MODEL, name_key, spellings
from ingest.vocabulary.tpu import parse_slice
from ingest.vocabulary.wordings import RATES, is_per_gpu, likely_meaning, quantity_of, speed_of_unit

# The setting that holds what stood beside a name.
QUALIFIER = "qualifier"
# Among a cell's facts, what stays in the cell.
REST = ""
BRACKETED = re.compile(r"([^()]*[^()\s])\s*\(([^()]+)\)")
# A spread, or a change against some baseline.
REMARK = re.compile(r"(?<=[\d%])\s{0,3}(?:± ?[\d.,]+%?|\((?:[-+−±] ?[\d.,]+ ?%|[\d.]+ ?[x×])\)$)")
_OUT_OF_MEMORY = re.compile(rf"(cuda |n/a \(|failed \(|\W*)({OUT_OF_MEMORY.pattern})\W*", re.IGNORECASE)
_AMOUNT = re.compile(r"[~≈]? ?(\d[\d.,]*(?:[kKM](?= ))?) ?(\D.*)?")
_ON_EACH = re.compile(r"([1-9]\d*) ?[x×*] ?([\d.]+ ?[GM]i?B)")
_CLOCK = re.compile(r"(\d+):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_PERIOD = r"(\d+(?:\.\d+)?) ?(d|h|m|s)(?:ays?|ours?|rs?|in(?:ute)?s?|ec(?:ond)?s?)?\b[ ,]*"
_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}
_COUNT = r"(?P<count>[1-9]\d{0,5})"
_COUNTED = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?:on )?(?:(?P<nodes>[1-9]\d?\d?)(?: nodes?)? ?[x×*] ?)?{_COUNT}(?: ?(?P<times>[x×*]) ?| )(?P<name>.+)",
        rf"(?P<name>.+?)(?:(?P<times> ?[×*] ?| x ?)|[x:]| ?\(x?){_COUNT}(?:(?:x| gpus?)?\))?",
    )
]
_HARDWARE_HEADERS = {
    header_key(name)
    for name in (
        "machine",
        "runnable on",
        "platform",
        "hardware setup",
        "compute",
        "resources",
        "hw",
    )
}
_LAYOUT_HEADERS = re.compile(r"(parallel(ism|ization)?|layout)(strategy|config(uration)?)?")
_SETUP_HEADERS = re.compile(r"(benchmark|training|run)?(config(uration)?|setup|settings?)")
_MOST_WORDS = 4
_DEGREES = ("tp_size", "pp_size", "cp_size", "ep_size", "vp_size")

# By our column or a setting's name, as a cell of that column would be written.
Facts = dict[str, str]
# Gives a cell's facts; None if it is an ordinary cell.
CellReader = Callable[[str], Facts | None]


def reader_of(header: str, column: str | None, columns: Set[str]) -> CellReader | None:
    """How to read the cells under a header, which means `column` if any, in a table that has `columns`."""
    if column in (*RATES, "tflops_per_gpu", "reported_mfu_pct", "runtime_seconds", "peak_memory_gib"):
        return lambda text: _measure(text, column, header)
    if column in ("gpu_model", "num_gpus"):
        return lambda text: _in_column(hardware(text), column)
    if column in ("model", "dtype", "method"):
        return lambda text: _name(text, column, columns)
    if column:
        return None
    quantity, unit = quantity_of(header) or (None, None)
    if quantity and (columns.isdisjoint(RATES) if quantity == "speed" else quantity not in columns):
        return lambda text: _open_measure(text, quantity, header, unit if quantity == "speed" else None)
    if _SETUP_HEADERS.fullmatch(header_key(header)) and header != "settings":
        return lambda text: _machine(text, columns) or _setup(text, columns)
    if header_key(header) in _HARDWARE_HEADERS:
        return lambda text: _machine(text, columns)
    if _LAYOUT_HEADERS.fullmatch(header_key(header)) and columns.isdisjoint(_DEGREES):
        return _degrees
    return None


def _machine(text: str, columns: Set[str]) -> Facts | None:
    facts = None if "gpu_model" in columns else hardware(text, is_sure=False)
    return facts and facts | {REST: ""}


def _setup(text: str, columns: Set[str]) -> Facts | None:
    """Several facts and nothing else, as in `256 chips, BF16, SL=8192`. One word may be a mere name."""
    label = read_label(text)
    are_new = all(name in TABLES["runs"].columns and name not in columns for name in label.facts)
    return label.facts | {REST: ""} if label.is_understood and are_new and len(label.facts) > 1 else None


def _degrees(text: str) -> Facts | None:
    return {name: value for name, value in read_label(text).facts.items() if name in _DEGREES} or None


def _in_column(facts: Facts | None, column: str) -> Facts | None:
    return facts and {REST: ""} | {REST if name == column else name: value for name, value in facts.items()}


def _measure(text: str, column: str, header: str) -> Facts | None:
    if _OUT_OF_MEMORY.fullmatch(text):
        return {REST: "", "is_valid": "false", "failure_reason": "out of memory"}
    plain = REMARK.sub("", text)
    facts = _amount(plain, "speed" if column in RATES else column, header)
    return _in_column(facts, column) or ({REST: plain} if plain != text else None)


def _open_measure(text: str, quantity: str, header: str, unit: str | None) -> Facts | None:
    """Under a header such as `Speed`, only a unit says which column a figure belongs to."""
    if _OUT_OF_MEMORY.fullmatch(text):
        return _measure(text, quantity, header)
    plain = REMARK.sub("", text)
    facts = _amount(f"{plain} {unit}" if unit and plain[-1:].isdigit() else plain, quantity, header)
    return facts and facts | {REST: ""}


def is_speed(text: str) -> bool:
    """Whether a cell is a figure in a unit of speed."""
    return _amount(REMARK.sub("", text.strip()), "speed", "") is not None


def _amount(text: str, quantity: str, header: str) -> Facts | None:
    if quantity == "peak_memory_gib" and (each := _ON_EACH.fullmatch(text)):
        return {"num_gpus": each[1], quantity: each[2]}
    if quantity == "runtime_seconds" and (seconds := _duration(text)):
        return {quantity: f"{seconds:.3f}".rstrip("0").rstrip(".") + " s"}
    if not (match := _AMOUNT.fullmatch(text)) or not match[2]:
        return None
    number, unit = match[1], re.sub(r"(?i)(?<=B)(?: per | ?/ ?)GPU$", "", match[2])
    if quantity == "speed" and header.lower() == "speed" and re.fullmatch("ms|s|secs?|seconds", unit):
        quantity = "step_seconds"
    if quantity != "speed":
        return {quantity: f"{number} {unit}"} if unit_factor("runs", quantity, unit) else None
    column = speed_of_unit(unit)
    if column == "steps_per_second":
        # A comma before three digits may be either mark.
        is_plain = re.fullmatch(r"\d+(\.\d+|,\d\d?)?", number) and float(number.replace(",", "."))
        return {"step_seconds": f"{1 / float(number.replace(',', '.')):.9f} s"} if is_plain else None
    if column == "samples_per_second":
        return None if is_per_gpu(header) else {column: number}
    meant = likely_meaning(header)
    is_one_gpus = is_per_gpu(header) or (meant is not None and meant.column == RATES[1])
    return (
        {RATES[1] if column == RATES[0] and is_one_gpus else column: f"{number} {unit}"} if column else None
    )


def _duration(text: str) -> float | None:
    """The seconds of `1:23:45` or `1h 20m`. Of two parts, as in `12:30`, nothing says which they are.

    >>> _duration("1h 20m"), _duration("12:30")
    (4800.0, None)
    """
    if clock := _CLOCK.fullmatch(text):
        return 3600 * int(clock[1]) + 60 * int(clock[2]) + float(clock[3])
    spaced = re.sub(r"(?<=[a-z])(?=\d)", " ", text.lower())
    parts = re.findall(_PERIOD, spaced) if re.fullmatch(f"(?:{_PERIOD}){{2,}}", spaced) else []
    return sum(float(number) * _SECONDS[unit] for number, unit in parts) or None


def _card(text: str) -> Facts | None:
    """A known GPU, perhaps in the plural, with its words in another order, or with a remark in brackets."""
    text = re.sub(r"(?i) (gpus?|chips?)$", "", text)
    words = text.split()
    orders = map(" ".join, permutations(words)) if len(words) <= _MOST_WORDS else ()
    for name in (text, text.removesuffix("s"), *orders):
        if name_key(name) in spellings("gpu_model"):
            return {"gpu_model": name}
    remarked = BRACKETED.fullmatch(text)
    # A slice or another size is another card.
    if (
        remarked
        and not re.search(r"(?i)mig|\d ?g|pcie|nvl\b|laptop", remarked[2])
        and (card := _card(remarked[1]))
    ):
        return card | {QUALIFIER: remarked[2].strip()}
    return None


def hardware(text: str, is_sure: bool = True) -> Facts | None:
    """The GPU and the count in a text. `is_sure` says that it names hardware, so an unknown card may do.

    >>> hardware("2 nodes x 8 H200")
    {'gpu_model': 'H200', 'num_gpus': '16'}
    """
    if parse_slice(text) or name_key(text) in spellings("gpu_model"):
        return None if is_sure else {"gpu_model": text}
    if only := re.fullmatch(rf"(?i){_COUNT} ?x? ?(gpus?|chips?)", text):
        return {"num_gpus": only["count"]}
    matches = [match for pattern in _COUNTED if (match := pattern.fullmatch(text))]
    cards = [(match, _card(match["name"])) for match in matches]
    if is_sure:
        cards += [(m, {"gpu_model": m["name"]}) for m in matches if m["times"] and m["name"][0].isalpha()]
    for match, card in cards:
        if card:
            nodes = match.groupdict().get("nodes")
            return card | {"num_gpus": str(int(match["count"]) * int(nodes or 1))}
    return _card(text)


def holds_more_than_a_card(text: str) -> bool:
    """Whether what is left in a cell of GPUs still counts them, or lists several."""
    if parse_slice(text) or name_key(text) in spellings("gpu_model"):
        return False
    cards = [word for word in re.findall(r"[^\W_]+", text) if _card(re.sub(r"^\d+x", "", word))]
    return len(cards) > 1 or bool(cards and re.search(r"(?i)\bnodes?\b|\b\d+ ?[x×*]|(\bx|[×*]) ?\d+\b", text))


def _name(text: str, column: str, columns: Set[str]) -> Facts | None:
    """A name with other facts beside it, such as `Llama 3 8B (LoRA)`, or with a remark in brackets."""

    def is_known(name: str) -> bool:
        return bool(
            re.match(KNOWN_MODEL, name.lower()) if column == "model" else name_key(name) in spellings(column)
        )

    if (column != "model" and is_known(text)) or not re.search(r"[ (/+,]", text):
        return None
    label = read_label(text)
    others = label.facts.keys() - {column}
    if label.is_understood and column in label.facts and others and others.isdisjoint(columns):
        is_plain = all(name.isidentifier() for name in others)
        if is_plain and (column != "model" or " " in text):
            return _in_column(label.facts, column)
    if (remarked := BRACKETED.fullmatch(text)) and is_known(remarked[1]):
        return {REST: remarked[1], QUALIFIER: remarked[2].strip()}
    parts = re.split(r" ?[/,] ?| or ", text)
    # `BF16/FP8` offers two, and settles neither.
    return (
        {REST: "", QUALIFIER: text} if column == "dtype" and parts[1:] and all(map(is_known, parts)) else None
    )
