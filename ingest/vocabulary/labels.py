"""What a heading or a column's label says of the runs below it: `128x H100 GPUs (GBS=256)`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from ingest.vocabulary.headers import header_key, map_key, meaning
from ingest.vocabulary.names import FAMILIES, name_key, spellings
from ingest.vocabulary.tpu import parse_slice
from ingest.vocabulary.wordings import likely_meaning

# Facts that are no column: the two halves of a model's name.
FAMILY, SIZE = "\0family", "\0size"
SIZE_PATTERN = r"(?:\d+x)?\d+(?:\.\d+)?[bmt](?:[-_ ]a\d+(?:\.\d+)?[bm])?"

_NAMED = re.compile(r"([^:]{1,40}):\s+(.+)")
_NEXT_NAME = re.compile(r"(?:[,;]| [|/-]) (?=[A-Za-z#][\w #]{0,30}: )")
# Up to three words before the name may belong to it. A comma between digits is part of the value.
_PAIR = re.compile(r"(?<![\w-])((?:[A-Za-z]+ ){0,3}[A-Za-z][\w-]*) ?= ?((?:[^\s,;()=]|(?<=\d),(?=\d))+)")
_MODEL = re.compile(
    rf"(?<![\w.-])(?P<family>(?:{FAMILIES})(?:[ _-]?(?:v?\d(?:\.\d)?|oss)(?![\dx]|\.\d|[bmt]\b))?)"
    rf"(?:[ _-](?P<size>{SIZE_PATTERN})(?P<kind>[ _-](?:instruct|chat|base))?)?(?![\w-])",
    re.IGNORECASE,
)
# Beside a family's name, these show that it is another model.
_OTHER_MODEL = re.compile(r"\b(?:coder?|vision|vl|guard|math|distill|nemo 12b)\b", re.IGNORECASE)
_SIZE = re.compile(
    rf"(?<![\w.-])(?<!batch ){SIZE_PATTERN}\b(?! ?(?:tokens|samples|context|batch))", re.IGNORECASE
)
# A bare `2.1` may number a section, or belong to a model's name.
_VERSION = re.compile(
    r"(?<![\w.-])(?:(?:v|(?:release|version):? v?)(\d+(?:\.\d+)+(?:-?(?:rc|a|b|dev)\d+)?)"
    r"|(2\d\.(?:0[1-9]|1[0-2])(?:\.\d\d?)?)|(\d+(?:\.\d+)+)(?= (?:\w+ )?(?:release|container)))(?![\w.%])",
    re.IGNORECASE,
)
# Mistral NeMo 12B is a model.
_FRAMEWORK = re.compile(r"\b(nemo|megatron|torchtitan|maxtext|deepspeed)\b(?! 12b)", re.IGNORECASE)
_CARD = r"(?:NVIDIA |AMD )?(?:GeForce )?(?:RTX|[A-Z]+\d\d|[LT]4\b|[345]090\b)"
_NUMBER = r"[1-9]\d*(?:,\d{3})*"
_COUNT = re.compile(
    rf"(?<![\w.,])({_NUMBER})(?: ?[x×*] ?(?={_CARD})| ?[x×]? (?=(?:{_CARD}\S* )?(?:GPUs?|[Cc]hips)\b)"
    rf"| (?={_CARD}\d*s\b))"
    rf"|\b(?:on|with|using|across) ({_NUMBER}) (?={_CARD})"
)
# After a card's name, as in `A100 x 8`.
_COUNT_AFTER = re.compile(rf"(?<![\w.])({_CARD}[\w-]*(?: \d+ ?GB?)?) ?(?:[×*]|\bx) ?({_NUMBER})(?![\w.])")
# Without a sign between them, only these take the number that follows: `TP8`, `global batch size 16`.
_BARE_PAIR = re.compile(
    r"(?<![A-Za-z=-])(TP|PP|CP|EP|MBS|GBS|(?:global|local|micro)[ -]?batch(?: size)?|seq(?:uence)?[ _]len(?:gth)?)"
    rf"(?: of|:)? ?({_NUMBER})(?![\d.]\d|[\dkK]| ?[-–/] ?\d| (?:to|and|or) \d|, \d)",
    re.IGNORECASE,
)
# Beside these, a number of GPUs is a bound, a range or one node's share.
_NO_COUNT = re.compile(
    r"[<>≤≥+]|\d ?[-–] ?\d+ ?(?:x|GPU)|(?:\d|GPUs?) ?[x×] ?\d+\b|NVL\d"
    r"|\b(?:to|from|than|over|least|each|nodes?|per(?! (?:layer|op|step)))\b",
    re.IGNORECASE,
)
# Beside these, a name may be what the runs are not.
_NEGATION = re.compile(r"\b(?:off|disabled|vs|versus|compared|relative|speed-?up)\b", re.IGNORECASE)
# These reach only to the end of their clause: `No recomputation, 8x H100` still has its GPUs.
_DENIAL = re.compile(
    r"(?:^|(?<=,)|(?<= - ))(?:(?!,| - ).)*?\b(?:no|not|non|without|w/o|except)\b(?:(?!,| - ).)*", re.I
)
_FILLER = re.compile(
    r"\b(?:gpus?|chips|performance|results?|benchmarks?|numbers|container|on|with|model)\b|\W", re.I
)
# Left over beside a GPU's name, these show that it is another card than the name alone means.
_OTHER_CARD = re.compile(r"\b(?:pcie|nvl|94 ?gb|ti|super|laptop|mig|max-q|workstation)\b", re.IGNORECASE)
_LONGEST_NAME = 4


@dataclass(frozen=True)
class Label:
    # By our column's name, or a setting's.
    facts: dict[str, str]
    # Whether the facts are all that it says.
    is_understood: bool
    # The columns that it speaks of and does not settle, as `Without FP8` does of the dtype.
    unsettled: frozenset[str] = frozenset()


# What one step takes from a text, with None for what it leaves unsettled, and the rest of the text.
_Taken = tuple[dict[str, str | None], str]


@lru_cache(maxsize=1024)
def read_label(text: str) -> Label:
    """
    >>> read_label("Precision: BF16, Hardware: 8x H100").facts
    {'dtype': 'BF16', 'gpu_model': 'H100', 'num_gpus': '8'}
    """
    text = text[:500]
    if len(parts := _NEXT_NAME.split(text)) > 1 and _NAMED.fullmatch(parts[0]):
        labels = list(map(read_label, parts))
        unsettled = frozenset().union(*(label.unsettled for label in labels))
        return Label(facts_below(labels), all(label.is_understood for label in labels), unsettled)
    if (named := _NAMED.fullmatch(text)) and meaning("runs", named[1]):
        name, value = _fact_name(named[1]), read_label(named[2])
        return value if value.is_understood and name in value.facts else Label({name: named[2]}, True)
    said, rest = _take_pairs(text)
    is_negated = _NEGATION.search(rest)
    denied = " ".join(_DENIAL.findall(rest))
    for take in (_take_count, _take_model, _take_version, _take_names):
        more, rest = take(rest)
        said = more | dict.fromkeys(more if is_negated else take(denied)[0]) | said
    facts = {name: value for name, value in said.items() if value is not None}
    is_understood = bool(facts) and facts == said and not _FILLER.sub("", rest)
    return Label(facts, is_understood, frozenset(said.keys() - facts.keys()))


def facts_below(labels: Iterable[Label]) -> dict[str, str]:
    """What holds below some headings, the outermost first. Each ends what those above said of its columns."""
    facts: dict[str, str] = {}
    for label in labels:
        ended, family = set(label.unsettled), label.facts.get(FAMILY)
        if "model" in ended | label.facts.keys():
            ended |= {FAMILY, SIZE}
        elif family and not name_key(facts.get("model", "")).startswith(name_key(family)):
            ended.add("model")
        facts = {name: value for name, value in facts.items() if name not in ended} | label.facts
    return facts


def read_caption(text: str) -> Label:
    """What the sentences of a caption say together. Where two disagree, nothing is settled."""
    facts: dict[str, str] = {}
    unsettled: set[str] = set()
    for label in map(read_label, re.split(r"(?<=[\w)])[.;] ", re.sub(r"^Table \w+[.:]?", "", text))):
        unsettled |= label.unsettled | {
            name for name, value in label.facts.items() if facts.get(name, value) != value
        }
        facts |= label.facts
    return Label(
        {name: value for name, value in facts.items() if name not in unsettled}, False, frozenset(unsettled)
    )


def is_bare_batch(name: str) -> bool:
    """Publishers mean by it a device's batch as often as the job's."""
    return header_key(name) in ("batchsize", "batch", "bs") and name != "batch_size"


def _fact_name(words: str) -> str:
    found = meaning("runs", words) or likely_meaning(words)
    return words if is_bare_batch(words) else found.column if found and found.factor == 1 else map_key(words)


def _take_pairs(text: str) -> _Taken:
    facts: dict[str, str | None] = {}

    def take(pair: re.Match[str]) -> str:
        words = pair[1].split()
        start = next((at for at in range(len(words)) if meaning("runs", " ".join(words[at:]))), -1)
        facts[_fact_name(" ".join(words[start:]))] = pair[2]
        return " ".join([*words[:start], ""])

    def take_bare(pair: re.Match[str]) -> str:
        name, value = _fact_name(pair[1]), pair[2].replace(",", "")
        facts[name] = value if facts.get(name, value) == value else None
        return " "

    return facts, _BARE_PAIR.sub(take_bare, _PAIR.sub(take, text))


def _take_count(text: str) -> _Taken:
    text = _COUNT_AFTER.sub(r"\2x \1", text)
    counts = ["".join(found) for found in _COUNT.findall(text)]
    if len(counts) == 1 and not _NO_COUNT.search(text):
        return {"num_gpus": counts[0].replace(",", "")}, _COUNT.sub(" ", text)
    return ({"num_gpus": None} if counts or re.search(r"(?i)\d[ -]?nodes?\b", text) else {}), text


def _take_model(text: str) -> _Taken:
    models, sizes = list(_MODEL.finditer(text)), _SIZE.findall(text)
    if not models:
        return ({SIZE: sizes[0]}, _SIZE.sub(" ", text)) if len(sizes) == 1 else ({}, text)
    if len(models) > 1 or _OTHER_MODEL.search(text):
        return {"model": None}, text
    rest = _MODEL.sub(" ", text)
    if _SIZE.search(rest):
        # `Llama 2 7B and 13B` leaves the size to the table.
        return {"model": None, FAMILY: models[0]["family"]}, rest
    return {"model" if models[0]["size"] else FAMILY: models[0][0]}, rest


def _take_version(text: str) -> _Taken:
    facts: dict[str, str | None] = {}
    if framework := _FRAMEWORK.search(text):
        facts["framework"], text = framework[1].lower(), _FRAMEWORK.sub(" ", text)
    versions = _VERSION.findall(text)
    # `CUDA version 12.4` is not the framework's.
    if versions and not re.search(r"(?i)cuda|nccl|driver|python|ubuntu|mlperf", text):
        facts["framework_version"] = None if versions[1:] else "".join(versions[0])
        text = _VERSION.sub(" ", text)
    return facts, text


def _is_name(column: str, words: str) -> bool:
    # In a heading, these are ordinary words.
    if words.lower() in ("full", "half", "pt"):
        return False
    return name_key(words) in spellings(column) or (column == "gpu_model" and parse_slice(words) is not None)


def _take_names(text: str) -> _Taken:
    """For each column, the longest runs of words that are known names. It is settled if there is just one."""
    facts: dict[str, str | None] = {}
    # `H100s` is a plural, and `L40s` a name.
    words = [
        word[:-1] if re.search(r"\ds$", word) and not _is_name("gpu_model", word) else word
        for word in re.findall(r"\w(?:[\w.-]*\w)?", text)
    ]
    for column in ("gpu_model", "dtype", "method"):
        found, others, at = [], [], 0
        while at < len(words):
            spans = (words[at : at + size] for size in range(_LONGEST_NAME, 0, -1))
            span = next((run for run in spans if _is_name(column, " ".join(run))), [])
            found += [" ".join(span)] if span else []
            others += [] if span else [words[at]]
            at += len(span) or 1
        if column == "method" and len(found) > 1:
            # LoRA fine-tuning is LoRA.
            found = [name for name in found if spellings(column)[name_key(name)] != "finetune"]
        if len(found) > 1 or (found and column == "gpu_model" and _OTHER_CARD.search(" ".join(others))):
            facts[column] = None
        elif found:
            facts[column], words = found[0], others
    return facts, " ".join(words)
