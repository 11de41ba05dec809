"""What a header probably means, by its words, where it is none of a column's known names.

These only fill a column that no other header gives, so they never clash with a sure one.
"""

import re
from functools import lru_cache

from ingest.schema.runs import RESULTS
from ingest.vocabulary.headers import Meaning, header_key, map_key, meaning, unit_factor
from ingest.vocabulary.units import unit_key

RATES = RESULTS[:4]
_NAMES = {
    "method": "peft_method;peft_type;finetuning_method;finetune_method;train_type;tuner_type",
    "seq_len": "max_length;cutoff_len;sequence_len;max_sequence_length;context_len;context_size;ctx_len;sl",
    "micro_batch_size": "train_micro_batch_size_per_gpu;per_gpu_train_batch_size;device_batch_size;local_batch;"
    "micro_bs;micro_bsz;bs_per_gpu;batch_size_per_chip",
    "grad_accum": "gas;batch_accum;batch_accumulation_per_replica;accumulate_grad_batches",
    "global_batch_size": "total_batch_size;global_train_batch_size",
    "num_gpus": "num_of_gpus;no_of_gpus;gpu_num;gpu_number;number_of_chips;num_processes;ngpu;ngpus",
    "tflops_per_gpu": "tflops_per_second_per_gpu;model_tflops_per_second_per_gpu",
    "dtype": "compute_dtype",
}
_COLUMN_OF = {header_key(name): column for column, names in _NAMES.items() for name in names.split(";")}
_UNIT = re.compile(r"(.*?)\s*[(\[]([^()\[\]]+)[)\]]|(.+?)(?:[ _,]+in)?[\s_,]+([^\s_,]+)", re.DOTALL)
_FILLER = "training|train|finetuning|fine_tuning|avg|average|mean|median|measured|achieved|approx"


def _made_of(needed: list[str], others: str) -> re.Pattern[str]:
    """Matches a key that has a word of each needed kind, and no words but those and the others."""
    ahead = "".join(f"(?=(.*_)?({words})(_|$))" for words in needed)
    return re.compile(rf"{ahead}(({'|'.join([*needed, others])})(_|$))+")


# The words that a header of each quantity is made of, less its unit. A bare `memory` may be the card's.
_QUANTITIES = {
    "peak_memory_gib": _made_of(
        ["memory|mem|vram", "peak|max|usage|used|use|allocated|alloc|reserved|footprint|consumption"],
        "gpu|cuda|torch|device|per|active|training|train",
    ),
    "runtime_seconds": _made_of(
        ["time|runtime|duration", "training|train|finetuning|runtime"], "total|wall|clock|elapsed"
    ),
    "step_seconds": _made_of(["time|duration", "step|iter|iteration"], f"{_FILLER}|per|global"),
    "speed": _made_of(["speed|throughput|performance|perf"], f"{_FILLER}|global|total|per|gpu|device"),
}
_SAMPLES_PER_GPU = re.compile("(samples|sequences|seqs?)(persecondpergpu|pergpupersecond)")
SAMPLES = "(samples?|samp|seqs?|sequences|examples)"
_SECOND = "(?:s|sec|second)"
_SPEEDS = {
    "tokens_per_second": rf"k?(tokens?|toks?|t)/{_SECOND}",
    "tokens_per_second_per_gpu": rf"k?(tokens?|toks?|t)/{_SECOND}/(gpu|chip|device)",
    "samples_per_second": rf"{SAMPLES}/{_SECOND}",
    "step_seconds": r"(ms|s|sec|secs|seconds)/(it|iter|iteration|step)",
    "steps_per_second": rf"(it|iters?|iterations|steps?)/{_SECOND}",
}


def speed_of_unit(unit: str) -> str | None:
    """The column that a unit of speed belongs to, or `steps_per_second`."""
    return next((column for column, units in _SPEEDS.items() if re.fullmatch(units, unit_key(unit))), None)


@lru_cache(maxsize=8192)
def quantity_of(header: str) -> tuple[str, str | None] | None:
    """`speed` or the column that a header names, and the unit that it ends with, if any."""
    match = _UNIT.fullmatch(header.strip())
    name, unit = (match[1] or match[3] or "", match[2] or match[4]) if match else ("", None)
    for words, written in ((header, None), (name, unit)):
        for quantity, pattern in _QUANTITIES.items():
            if pattern.fullmatch(map_key(words)):
                return quantity, written
    return None


def is_per_gpu(header: str) -> bool:
    return "pergpu" in header_key(header)


@lru_cache(maxsize=8192)
def likely_meaning(header: str) -> Meaning | None:
    """The column of `runs` that a header means, if no other gives it.

    >>> likely_meaning("Training throughput, tokens/s/GPU").column
    'tokens_per_second_per_gpu'
    """
    if column := _COLUMN_OF.get(header_key(header)):
        return Meaning(column)
    column, unit = quantity_of(header) or (None, None)
    if column == "speed":
        column = speed_of_unit(unit or "")
        if is_per_gpu(header) and column == "tokens_per_second":
            column = "tokens_per_second_per_gpu"
        if column == "samples_per_second":
            return Meaning(column)
        if column == "tokens_per_second_per_gpu" and (factor := unit_factor("runs", RATES[0], unit or "")):
            return Meaning(column, factor)
    if column and unit and column != "steps_per_second" and (factor := unit_factor("runs", column, unit)):
        return Meaning(column, factor)
    # `Training throughput, tokens/s/GPU` is `tokens/s/GPU`.
    plain = re.sub(rf"(?i)(?<![^\W_])(?<!\.)({_FILLER}|throughput|speed)(?![^\W_])", " ", header).strip(
        " \n_,:-"
    )
    found = meaning("runs", plain)
    if _SAMPLES_PER_GPU.fullmatch(header_key(plain)):
        return Meaning("samples_per_second")
    if not found and (twice := _UNIT.fullmatch(plain)) and twice[1] and meaning("runs", twice[1]):
        # `TGS (tokens/GPU/s)` says the same twice.
        found = meaning("runs", twice[1]) if meaning("runs", twice[1]) == meaning("runs", twice[2]) else None
    if not found and speed_of_unit(plain.strip("()[]")) in ("samples_per_second", "step_seconds"):
        return likely_meaning(f"speed ({plain.strip('()[]')})") if "speed" not in header else None
    return found if found and found.column in RATES else None
