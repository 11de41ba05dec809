"""What a heading or a column's label says of the runs below it: `128x H100 GPUs (GBS=256)`."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from ingest.headers import map_key, meaning
from ingest.names import FAMILIES, name_key, spellings
from ingest.tpu import parse_slice

# Facts that are no column: the two halves of a model's name.
FAMILY, SIZE = "\0family", "\0size"
SIZE_PATTERN = r"(?:\d+x)?\d+(?:\.\d+)?[bmt](?:[-_ ]a\d+(?:\.\d+)?[bm])?"

_NAMED = re.compile(r"([^:]{1,40}):\s+(.+)")
_PAIR = re.compile(r"(?<![\w-])([A-Za-z][\w-]*) ?= ?([^\s,;()=]+)")
_MODEL = re.compile(
    rf"(?<![\w.-])(?P<family>(?:{FAMILIES})(?:[ _-]?(?:v?\d(?:\.\d)?|oss)(?![\dx]|\.\d|[bmt]\b))?)"
    rf"(?:[ _-](?P<size>{SIZE_PATTERN})(?P<kind>[ _-](?:instruct|chat|base))?)?(?![\w-])",
    re.IGNORECASE,
)
_SIZE = re.compile(rf"(?<![\w.-]){SIZE_PATTERN}\b(?! ?(?:tokens|samples|context))", re.IGNORECASE)
# A bare `2.1` may number a section, or belong to a model's name.
_VERSION = re.compile(
    r"(?<![\w.-])(?:(?:v|(?:release|version):? v?)(\d+(?:\.\d+)+(?:-?(?:rc|a|b|dev)\d+)?)"
    r"|(2\d\.(?:0[1-9]|1[0-2])(?:\.\d+)?)|(\d+(?:\.\d+)+)(?= (?:\w+ )?(?:release|container)))(?![\w.%])",
    re.IGNORECASE,
)
_FRAMEWORK = re.compile(r"\b(nemo|megatron|torchtitan|maxtext|deepspeed)\b", re.IGNORECASE)
_COUNT = re.compile(
    r"(?<![\w.,])([1-9]\d*(?:,\d{3})*)"
    r"(?: ?[x×] ?(?=(?:NVIDIA )?[A-Z]+\d\d)| ?[x×]? (?=(?:[A-Z]+\d\S* )?(?:GPUs?|chips)\b))"
)
# Beside these, a number of GPUs is a bound, a range or one node's share.
_NO_COUNT = re.compile(
    r"[<>≤≥+]|\d ?[-–] ?\d+ ?(?:x|GPU)|\b(?:to|from|than|over|least|per|each|nodes?|vs)\b", re.I
)
_NEGATION = re.compile(r"\b(?:no|without|w/o|non|vs|versus)\b", re.IGNORECASE)
_FILLER = re.compile(r"\b(?:gpus?|chips|performance|results?|benchmarks?|numbers|container|on)\b|\W", re.I)
# Left over beside a GPU's name, these show that it is another card than the name alone means.
_OTHER_CARD = re.compile(r"\b(?:pcie|nvl)\b", re.IGNORECASE)
_LONGEST_NAME = 4


@dataclass(frozen=True)
class Label:
    # By our column's name, or a setting's.
    facts: dict[str, str]
    # Whether the facts are all that it says.
    is_understood: bool


@lru_cache(maxsize=1024)
def read_label(text: str) -> Label:
    text = text[:500]
    if (named := _NAMED.fullmatch(text)) and (found := meaning("runs", named[1])):
        return Label({found.column: named[2]}, True)
    facts: dict[str, str] = {}
    for key, value in _PAIR.findall(text):
        facts[found.column if (found := meaning("runs", key)) else map_key(key)] = value
    rest = _PAIR.sub(" ", text)
    if not _NEGATION.search(rest):
        for take in (_take_count, _take_model, _take_version, _take_names):
            more, rest = take(rest)
            facts = more | facts
    return Label(facts, bool(facts) and not _FILLER.sub("", rest))


def _take_count(text: str) -> tuple[dict[str, str], str]:
    counts = _COUNT.findall(text)
    if len(counts) != 1 or _NO_COUNT.search(text):
        return {}, text
    return {"num_gpus": counts[0].replace(",", "")}, _COUNT.sub(" ", text)


def _take_model(text: str) -> tuple[dict[str, str], str]:
    models = list(_MODEL.finditer(text))
    if len(models) == 1:
        return {"model" if models[0]["size"] else FAMILY: models[0][0]}, _MODEL.sub(" ", text)
    sizes = _SIZE.findall(text)
    return ({SIZE: sizes[0]}, _SIZE.sub(" ", text)) if len(sizes) == 1 and not models else ({}, text)


def _take_version(text: str) -> tuple[dict[str, str], str]:
    facts = {}
    if framework := _FRAMEWORK.search(text):
        facts["framework"], text = framework[1].lower(), _FRAMEWORK.sub(" ", text)
    versions = _VERSION.findall(text)
    # `CUDA version 12.4` is not the framework's.
    if len(versions) == 1 and not re.search(r"(?i)cuda|nccl|driver|python|ubuntu|mlperf", text):
        facts["framework_version"], text = "".join(versions[0]), _VERSION.sub(" ", text)
    return facts, text


def _known(column: str) -> Callable[[str], bool]:
    return lambda words: name_key(words) in spellings(column)


_IS_NAME: dict[str, Callable[[str], bool]] = {
    "gpu_model": lambda words: _known("gpu_model")(words) or parse_slice(words) is not None,
    # In a heading, `full`, `half` and `pt` are ordinary words.
    "dtype": lambda words: _known("dtype")(words) and words.lower() != "half",
    "method": lambda words: _known("method")(words) and words.lower() not in ("full", "pt"),
}


def _take_names(text: str) -> tuple[dict[str, str], str]:
    """The longest run of words that is a known name, for each column of which the text names just one."""
    facts = {}
    words = re.findall(r"\w(?:[\w.-]*\w)?", text)
    for column, is_name in _IS_NAME.items():
        found, others, at = [], [], 0
        while at < len(words):
            spans = (words[at : at + size] for size in range(_LONGEST_NAME, 0, -1))
            span = next((each for each in spans if is_name(" ".join(each))), [])
            found += [" ".join(span)] if span else []
            others += [] if span else [words[at]]
            at += len(span) or 1
        if column == "method" and len(found) > 1:
            # LoRA fine-tuning is LoRA.
            found = [name for name in found if spellings(column)[name_key(name)] != "finetune"]
        if column == "gpu_model" and _OTHER_CARD.search(" ".join(others)):
            continue
        if len(found) == 1:
            facts[column], words = found[0], others
    return facts, " ".join(words)
