"""Canonical names of models, GPUs, methods and dtypes. Unknown names pass through, those of models in lower case.

The rules are data, in patterns that both Python and DuckDB read, because the shell's macros apply them too.
"""

import re
from functools import cache

from ingest.vocabulary.facts import facts

NOT_KEY = "[^a-z0-9]"

# The makers, and those who mirror their models under the same names.
_PUBLISHERS = (
    "meta-llama|ibm-granite|ibm|mistralai|qwen|deepseek-ai|nvidia|google|openai|mosaicml|moonshotai|microsoft|"
    "allenai|huggingfacetb|tiiuae|bigcode|eleutherai|tinyllama|codellama|"
    "unsloth|nousresearch|thebloke|techxgenus|huggyllama|hugging-quants|mistral-community|llm-research|"
    "modelscope|ai-modelscope"
)
_PREFIXES = "llama|granite|mixtral|mistral|qwen|gpt|deepseek|nemotron|mpt|gemma|kimi|allam"
# These also start other words, so a digit or a gap must follow.
_WORDS = "phi|olmo|smollm|falcon|pythia|tinyllama|codellama|qwq"
FAMILIES = f"{_PREFIXES}|{_WORDS}"
# A model may be named by its folder, as in `/models/Qwen3-8B`.
KNOWN_MODEL = rf"^(({_PUBLISHERS})/|[.~]*/([^/]+/)*)?(meta-)?({_PREFIXES}|({_WORDS})[0-9 _-])[a-z0-9 ._-]*/?$"
# Applied in order to the lower-case name, if it is of a known family.
MODEL_RULES = (
    (r"/$", ""),
    (r"^.*/", ""),
    (r"[ _]+", "-"),
    (r"^meta-", ""),
    (r"^(llama|gpt|qwen|nemotron|gemma)-(\d(\.\d)?|h)-", r"\1\2-"),
    (r"^llama3-?([123])-(\d+b)", r"llama3.\1-\2"),
    (r"^qwen25-?(vl|\d+(\.\d)?b)", r"qwen2.5-\1"),
    (r"^((code)?llama.*)-hf$", r"\1"),
    # NVIDIA's older tables leave out the generation. Only one has these sizes; several have an 8b.
    (r"^nemotron-22b$", "nemotron3-22b"),
    (r"^nemotron-340b$", "nemotron4-340b"),
    (r"^deepseek([vr]\d)", r"deepseek-\1"),
    (r"^(phi|olmo)(\d)", r"\1-\2"),
)
_IS_KNOWN = re.compile(KNOWN_MODEL).match
_NEEDS_A_RULE = re.compile("|".join(pattern for pattern, _ in MODEL_RULES)).search

_SPELLINGS = {
    "method": {
        "full": "sft;full fine-tuning;full finetune;full ft;fft;full tuning;full parameter",
        "lora": "peft lora",
        "gptq-lora": "",
        "qlora": "",
        "pretrain": "pretraining",
        "finetune": "finetuning",
        "prompt-tuning": "pt",
    },
    "dtype": {
        "bf16": "bfloat16;torch.bfloat16;amp_bf16;bf16-mixed",
        "fp16": "float16;torch.float16;amp_fp16;half;16-mixed",
        "fp32": "float32;torch.float32",
        "tf32": "",
        "fp8": "float8;amp_fp8",
        "fp8-cs": "",
        "fp8-ds": "",
        "fp8-sc": "",
        "mxfp8": "fp8-mx",
        "nvfp4": "",
        "mxfp4": "",
    },
}
# By how a card's name starts, what drivers, schedulers and clouds put before it.
_BRANDS = {
    "MI": ["AMD", "AMD Instinct", "Instinct"],
    "Gaudi": ["Intel", "Habana"],
    "Trainium": ["AWS"],
    "TPU": ["Google", "Cloud"],
    "RTX": ["NVIDIA", "NVIDIA GeForce", "GeForce"],
    "": ["NVIDIA", "Tesla", "NVIDIA Tesla"],
}
_BRAND = r"^((NVIDIA|Tesla|AMD)[ -])+"
NAMED_COLUMNS = ("model", "gpu_model", "method", "dtype")


def name_key(text: str) -> str:
    """A name without its case, spacing and punctuation."""
    return re.sub(NOT_KEY, "", text.lower())


def _with_brands(card: dict[str, str]) -> str:
    """A card's spellings, each also without its brand and with any of its maker's."""
    written = [card["name"], *card["spellings"].split(";")]
    brands = next((each for start, each in _BRANDS.items() if re.match(start, card["name"])), [])
    plain = [re.sub(_BRAND, "", text) for text in written if text]
    plain += [re.sub(r"(?<=\d)GB\b", "G", text) for text in plain]
    return ";".join([*written, *(f"{brand} {text}" for text in plain for brand in ["", *brands])])


@cache
def spellings(column: str) -> dict[str, str]:
    """The canonical name for the key of each known spelling of a GPU model, method or dtype."""
    if column == "gpu_model":
        known = {row["name"]: _with_brands(row) for row in facts("accelerators")}
    else:
        known = _SPELLINGS[column]
    return {
        name_key(text): name for name, others in known.items() for text in [name, *others.split(";")] if text
    }


def canonical(column: str, text: str) -> str:
    """The canonical spelling of a value of any column."""
    if column not in NAMED_COLUMNS:
        return text
    if column != "model":
        return spellings(column).get(name_key(text), text)
    name = text.lower()
    if not _IS_KNOWN(name):
        return name
    # Most names need no rule, and a table may hold thousands.
    for pattern, replacement in MODEL_RULES if _NEEDS_A_RULE(name) else ():
        name = re.sub(pattern, replacement, name)
    return name


def chip_of(card: str) -> str:
    """What the variants of a card share: `H100` for `H100-SXM` and `H100-PCIe`."""
    return re.sub(r"-(SXM|PCIe|NVL)\b.*", "", card)


def other_variants(spelling: str) -> list[str]:
    """The other cards that a spelling may mean, if it is read as an SXM board without saying so, as `H100` is."""
    card, key = canonical("gpu_model", spelling), name_key(spelling)
    if "-SXM" not in card or re.search("sxm|hbm3|[dh]gx|mega", key):
        return []
    size = re.search(r"(16|32|40|80)g", key)
    return [
        row["name"]
        for row in facts("accelerators")
        if chip_of(row["name"]) == chip_of(card)
        and row["name"] not in (card, chip_of(card))
        and (not size or row["memory_gb_marketed"] == size[1])
    ]
