"""A walk through a synthetic repository: what it skips in silence, what its pages give, and what it says."""

import json
import shutil

import pytest

from tests.support import FIXTURES
from warehouse import Warehouse

RESULTS = "| Setup | Step time (s) |\n|-|-|\n| a | {} |\n"
# Each page, and the model, GPU, count and length of its run.
PAGES = {
    "list": (
        "- **Model**: Llama 3.1 8B\n- Hardware: 4x L40S\n- Sequence length: 4,096\n\n" + RESULTS,
        ("llama3.1-8b", "L40S", 4, 4096),
    ),
    "setup_beside": (
        f"## Speed\n{RESULTS}\n## Machine\n|Part|Detail|\n|-|-|\n|GPU|L4|\n",
        (None, "L4", None, None),
    ),
    "requirements": (f"## Speed\n{RESULTS}\n## Requirements\n- GPU: A100\n", (None, None, None, None)),
    "two_values": (
        f"- GPU: L4\n- GPU: T4\n- Sequence length: 512 or more\n\n{RESULTS}",
        (None, None, None, None),
    ),
    "nearest": (f"- GPU: L4\n## Speed\n- GPU: T4\n\n{RESULTS}", (None, "T4", None, None)),
    "heading_first": (f"- GPU: L4\n## On H200\n{RESULTS}", (None, "H200", None, None)),
    "own_counts": (
        "- GPUs: 8x H200\n\n" + RESULTS.replace(" a ", " DDP (2 GPU) "),
        (None, "H200", None, None),
    ),
    "odd_row": (RESULTS + "| b | see below |\n", (None, None, None, None)),
}
NO_RESULTS = {
    "ds_config.json": json.dumps({"train_batch_size": "auto", "gradient_accumulation_steps": "auto"}),
    "hparams.yaml": "{}\n",
    "scores.csv": "model,accuracy,runtime,status\nm,0.7,12,ok\n",
    "scores.json": '{"model": "m", "version": "1", "results": {"mmlu": 0.7}',
    "model.py": "def f(model, num_gpus, seq_len, tokens_per_second):\n    pass\n",
    "wide.csv": ",".join(f"pixel{n}" for n in range(3000)) + "\n" + ",".join("0" * 3000) + "\n",
    "notes.txt": "model, method, and then the gpu\nall, of, them\n",
    "cache.md": "# Training a GPT\n## Cache\n| Mode | Tokens/sec |\n|-|-|\n| eager | 27 |\n",
    "timings.csv": "seq_len,batch_size,tokens_per_second\n512,8,1000\n",
}


@pytest.fixture(scope="module")
def walked(tmp_path_factory):
    shutil.copytree(FIXTURES / "sweeps/defaults", tree := tmp_path_factory.mktemp("walk") / "in")
    pages = {f"{name}.md": text.format(1.5 + n) for n, (name, (text, _)) in enumerate(PAGES.items())}
    for name, text in (pages | NO_RESULTS).items():
        (tree / name).write_text(text)
    warehouse = Warehouse(tree.parent / "warehouse")
    result = warehouse.ingest(tree)
    runs = warehouse.sql(
        "SELECT path, model, gpu_model, num_gpus, seq_len FROM runs JOIN sources USING (source_id)"
    )
    return result, runs.rows()


@pytest.mark.parametrize("name", PAGES)
def test_a_table_has_the_facts_that_stand_near_it(walked, name):
    assert [run[1:] for run in walked[1] if run[0].endswith(f"/{name}.md")] == [PAGES[name][1]]


def test_what_is_not_clearly_results_is_skipped_and_only_a_table_with_a_rate_is_named(walked):
    result, _ = walked
    assert NO_RESULTS.keys() <= {path.rpartition("/")[2] for path in result.skipped}
    assert not result.needs_attention
    said = "\n".join(result.note_lines())
    assert [name for name in NO_RESULTS if name in said] == ["cache.md", "timings.csv"]


def test_the_summary_fits_on_a_screen_and_names_runs_and_one_command(walked):
    result, _ = walked
    lines = [*result.note_lines(), *result.summary_lines(), *result.problem_lines()]
    assert len(lines) <= 24
    assert any(line.startswith("  trl-lora: ") for line in lines)
    assert sum("tunehouse ingest " in line for line in lines) == 1
