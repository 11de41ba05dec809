"""Unsloth's two banners: one when it loads a model, and one in place of Trainer's header."""

from ingest.readers.training.trainer import NAME, Facts, Trainer

_COUNT = r"[\d,]+"


def _settle(facts: Facts) -> Facts:
    # "Num GPUs used" counts the cards that hold one copy of the model; older banners count all processes.
    counts = [int(facts.get("_gpus", 0)), facts.get("num_replicas", 0)]
    said = {"num_gpus": max(counts), "method": "lora" if "_patched" in facts else "_all" in facts and "full"}
    said |= {"settings.packing": "_packs" in facts, "settings.padding_free": "_unpads" in facts}
    return facts | {name: value for name, value in said.items() if value}


TRAINER = Trainer(
    name="unsloth",
    wraps="transformers",
    literals=(
        "==((====))==",
        " patching",
        "Max memory: ",
        "Total steps = ",
        "Batch size per device = ",
        "Total batch size",
        " QKV layers",
        "% trained)",
        "Unsloth: Packing enabled",
        "Unsloth: Padding-free",
    ),
    evidence=r"==\(\(====\)\)== +Unsloth|Max memory: [\d.]+ GB\. Platform",
    evidence_literals=("==((====))==", " GB. Platform"),
    marks={
        r"Unsloth.* \| Num GPUs(?: used)? = (?P<_gpus>\d+)": "start",
        r"Unsloth(?: |: Fast \w+ patching release )(?P<wrapper_version>\d[\w.]*)(?:: Fast|\s*$)"
        r"(?:.*Transformers(?::| =) (?P<framework_version>\d+\.\d+\.\w+))?": None,
        rf"(?:/\||^) *(?:GPU: )?(?P<gpu_model>(?!Num GPUs)\w{NAME}?)\. (?:Num GPUs = \d+\. )?Max memory: ": None,
        rf"Batch size per device = (?P<micro_batch_size>{_COUNT}) \| Gradient [Aa]ccumulation steps = "
        rf"(?P<grad_accum>{_COUNT})": None,
        rf"(?:Data Parallel GPUs = (?P<num_replicas>\d+) \| )?Total batch size (?:\(.*\) )?= "
        rf"(?P<global_batch_size>{_COUNT})(?: \| Total steps = (?P<planned_steps>{_COUNT}))?": None,
        rf"Total steps = (?P<planned_steps>{_COUNT})": None,
        r"Unsloth \S+ (?P<_patched>patched) \d+ layers with \d+ QKV layers": None,
        # Releases that print a slash guess the whole from the model's name.
        rf"Trainable parameters = (?P<extra__trainable_parameters>{_COUNT})(?: of (?P<num_parameters>{_COUNT}))?"
        r".*\((?:(?P<_all>100)|\d+)\.\d+% trained\)": None,
        # It switches these on by itself.
        r"Unsloth: (?:(?P<_packs>Packing)|(?P<_unpads>Padding-free)) (?:auto-)?enabled": None,
    },
    settle=_settle,
)
