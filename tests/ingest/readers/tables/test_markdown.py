"""Markdown pages, on synthetic tables. The published ones are in test_published_tables.py."""

import pytest

from ingest.errors import SourceError
from ingest.vocabulary.labels import FAMILY, read_label
from tests.support import one
from warehouse.write.load.ingest import IngestError


def table(header, *rows):
    return "\n".join(
        [f"| {header} |", "|---" * (header.count("|") + 1) + "|", *(f"| {r} |" for r in rows), "\n"]
    )


@pytest.fixture
def page(parse):
    """Read a page, and give these columns of its runs in the page's order."""

    def page(text, columns, **options):
        page.found = parse(text, "page.md", **options)
        page.notes = page.found.said
        return page.found.sql(f"SELECT {columns} FROM runs ORDER BY source_line, 1").rows()

    return page


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("Model: Foo 7B", {"model": "Foo 7B"}),
        ("128x H100 GPUs (GBS=256)", {"num_gpus": "128", "gpu_model": "H100", "global_batch_size": "256"}),
        ("Llama 3.1 8B on 8xH200", {"model": "Llama 3.1 8B", "num_gpus": "8", "gpu_model": "H200"}),
        ("Mixtral 8x7B", {"model": "Mixtral 8x7B"}),
        ("Llama 2 numbers", {FAMILY: "Llama 2"}),
        ("LoRA fine-tuning", {"method": "LoRA"}),
        ("25.09 container", {"framework_version": "25.09"}),
        ("Release v2.10.0", {"framework_version": "2.10.0"}),
        ("A100 80GB PCIe", {"gpu_model": "A100 80GB PCIe"}),
        ("B200 (>= 128 GPUs)", {"gpu_model": "B200"}),
        ("H100 (our PCIe cluster)", {}),
        ("4 nodes of 8 GPUs", {}),
        ("8-64 GPUs", {}),
        ("H100 and H200", {}),
        ("Without FP8", {}),
        ("2.1 Full results", {}),
        ("CUDA version 12.4", {}),
        ("Time for 10B tokens", {}),
        ("SEQ=8,192, TP=2,PP=4", {"seq_len": "8,192", "tp_size": "2", "pp_size": "4"}),
        ("H200 with global batch size = 256", {"gpu_model": "H200", "global_batch_size": "256"}),
        ("BS=4", {"BS": "4"}),
        ("GPU: 8x H100", {"num_gpus": "8", "gpu_model": "H100"}),
        ("2 x 8 H100 GPUs", {"gpu_model": "H100"}),
        ("2x GB200 NVL72", {"gpu_model": "GB200 NVL72"}),
        ("H100 94GB", {}),
        ("FP8 disabled", {}),
        ("Speedup over H100", {}),
        ("Llama 2 7B and 13B", {FAMILY: "Llama 2"}),
        ("Code Llama 7B", {}),
        ("Mistral NeMo 12B", {}),
        ("Batch 4M", {}),
        ("Results 24.07.2025", {}),
    ],
)  # fmt: skip
def test_a_heading_gives_only_what_it_surely_says(text, facts):
    assert read_label(text).facts == facts


def test_headings_hold_until_the_next_of_their_level_and_cells_outweigh_them(page):
    rows = table("GPUs | Precision | Tokens/s/GPU", "8 | | 100", "16 | bf16 | 90")
    text = f"# v1.10 FP8\n## Model: a\n### H200\n{rows}## Model: b\n{rows}"
    assert page(text, "model, gpu_model, dtype, framework_version, is_published") == [
        ("a", "H200", "fp8", "1.10", True),
        ("a", "H200", "bf16", "1.10", True),
        ("b", None, "fp8", "1.10", True),
        ("b", None, "bf16", "1.10", True),
    ]
    assert "--set gpu_model=VALUE" in page.notes
    assert "--set method=VALUE" in page.notes


@pytest.mark.parametrize(
    ("heading", "expected"),
    [
        ("Results", ("llama3-8b", "H200", 8, "fp8")),
        ("Llama 3 again", ("llama3-8b", "H200", 8, "fp8")),
        ("Without FP8", ("llama3-8b", "H200", 8, None)),
        ("Scaling to 64 GPUs", ("llama3-8b", "H200", None, "fp8")),
        ("On 4 nodes", ("llama3-8b", "H200", None, "fp8")),
        ("H100 and B200", ("llama3-8b", None, 8, "fp8")),
        ("Mistral", (None, "H200", 8, "fp8")),
    ],
)
def test_a_heading_ends_what_it_contradicts_above_it(page, heading, expected):
    text = f"# Llama 3 8B on 8x H200, FP8\n## {heading}\n" + table("TP | MFU", "1 | 50")
    assert page(text, "model, gpu_model, num_gpus, dtype") == [expected]


def test_a_headings_numbers_are_read_whole_and_a_nodes_gpus_are_not_the_jobs(page):
    text = "# 8x H200 (SEQ=8,192, GBS=1,024, BS=2)\n" + table("Nodes | MFU", "1 | 50", "4 | 45")
    assert page(text, "num_gpus, seq_len, global_batch_size, batch_size") == [
        (8, 8192, 1024, None),
        (None, 8192, 1024, None),
    ]


def test_a_row_that_only_names_a_model_is_the_title_of_those_below(page):
    text = "---\nbase_model: Mistral 7B\n---\n" + table("GPUs | MFU", "1 | 50", "Llama 3 70B | ", "1 | 40")
    assert page(text, "model") == [(None,), ("llama3-70b",)]


def test_set_fills_what_only_prose_says(page):
    text = "We ran Llama on 64 H200.\n\n" + table("Size | Batch size | MFU", "8B | 2 | 50%")
    options = {"set": {"model": "llama3", "is_published": "false", "num_gpus": "64"}}
    columns = "model, num_gpus, is_published, batch_size, settings_json, gpu_model"
    assert page(text, columns, **options) == [("llama3-8b", 64, False, None, '{"batch_size":"2"}', None)]
    assert "--map 'Batch size=micro_batch_size'" in page.notes
    mapped = {"Batch size": "micro_batch_size"}
    assert page(text, "micro_batch_size, settings_json", map=mapped, **options) == [(2, "{}")]


def test_a_cell_may_hold_two_runs(page):
    text = table(
        "Model | Precision | TP | Tokens/s/GPU | TFLOP/s/GPU",
        "a | FP8-CS (FP8-MX) | 1 | 400 (380) | 40 (38)",
        "b (w/o MTP) | BF16 | 1 (2) | 300 (310) | 30",
        "c | BF16 | n/a | 200 (2) | 20",
    )
    assert page(text, "tokens_per_second_per_gpu, model, dtype, tp_size, tflops_per_gpu, settings_json") == [
        (380, "a", "mxfp8", 1, 38, "{}"),
        (400, "a", "fp8-cs", 1, 40, "{}"),
        (300, "b", "bf16", 1, 30, '{"qualifier":"w/o MTP"}'),
        (310, "b", "bf16", 2, None, '{"qualifier":"w/o MTP","variant":"in brackets"}'),
    ]
    assert page.found.rows("source_line, column_name", "rejects") == [(5, "Tokens/s/GPU")]


def test_markup_is_not_part_of_a_value(page):
    cells = [
        "**1,001.5**",
        "[1002](http://a.example/1)",
        "1003[^a]",
        "~~9~~ 1004",
        "1005<sup>1</sup>",
        "`1006`*",
    ]
    cells += ["1007 (+5%)", "1008 ± 3", "12<br>345", "2*8*4", "10<sup>4</sup>", "10³"]
    text = table("Model | Tokens/s", *(f"Qwen3_30B_a3B | {cell}" for cell in cells)) + "[^a]: Warm *cache*."
    rows = page(text, "tokens_per_second, model, extra['table_notes']")
    assert [row[0] for row in rows] == [1001.5, *range(1002, 1009)]
    assert rows[2][1:] == ("qwen3-30b-a3b", "Warm cache.")
    assert len(page.found.rejects()) == 4


def test_a_row_of_units_holds_for_the_rows_below(page):
    assert page(table("Model | Step time", " | ms", "a | 500"), "step_seconds") == [(0.5,)]


def test_a_transposed_table_has_a_run_in_each_column(page):
    text = table(
        "BF16 (TP=4, SEQ=2048) | 8x H200 | 16x H200 tuned", "Step time (ms) | 500 | 250", "MFU | 40% | 41%"
    )
    text += table("GPUs | 1 | 2", "Tokens/s | 10 | 19")
    columns = "num_gpus, gpu_model, tp_size, seq_len, step_seconds, tokens_per_second, settings_json"
    assert page(text, columns, set={"model": "m"}) == [
        (8, "H200", 4, 2048, 0.5, None, "{}"),
        (16, "H200", 4, 2048, 0.25, None, '{"variant":"16x H200 tuned"}'),
        (1, None, None, None, None, 10, "{}"),
        (2, None, None, None, None, 19, "{}"),
    ]


def test_a_wide_table_has_a_run_in_each_filled_group(page):
    text = "# Gemma\n" + table("Hardware | 2B MFU | 7B MFU", "2x v5e-16 | 50% | OOM", "v5p-16 | - | 60%")
    text += "## Tokens/s/GPU\n" + table("Model | H200 | B200", "m | 10 | 20")
    assert sorted(page(text, "model, gpu_model, num_gpus, reported_mfu_pct, failure_reason")) == [
        ("gemma-2b", "TPU-v5e", 32, 50, None),
        ("gemma-7b", "TPU-v5e", 32, None, "out of memory"),
        ("gemma-7b", "TPU-v5p", 8, 60, None),
        ("m", "B200", None, None, None),
        ("m", "H200", None, None, None),
    ]


def test_tables_that_only_a_title_tells_apart_are_no_repeats(page):
    header = "Model | GPUs | Tokens/s"
    text = "## Eager\n" + table(header, "m | 8 | 100") + "## Compiled\n" + table(header, "m | 8 | 150")
    text += "## Small\n" + table(header, "m | 1 | 20")
    text += "## Kernels\n" + table(header, "**Off** | |", "k | 1 | 1", "**On** | |", "k | 1 | 2")
    sections = [row[0] for row in page(text, "settings['section']")]
    assert sections == ["Eager", "Compiled", None, "Kernels / Off", "Kernels / On"]


def test_no_row_is_lost_or_shifted(page):
    text = table(
        "Model | GPUs | Tokens/s", "a | 8 | 1", "b | 2", "c | 8 | 3 | 4", "d | 8 | TBD", "e | 8 | n/a"
    )
    text += "| f\\|g | 8 | 6 |\n"
    assert page(text, "model") == [("a",), ("f|g",)]
    assert page.found.rejects() == [4, 5, 6, 7]


@pytest.mark.parametrize(
    ("between", "last", "loaded", "rejected"),
    [
        ("\n\n", "| b | 41% |", 2, 0),
        ("<!-- x -->\n<!-- y -->\n", "| b | 41% |", 2, 0),
        ("|---|---|\n", "| b | 41% |", 2, 0),
        ("With FP8:\n", "| b | 41% |", 1, 1),
        ("", "| b | 4", 1, 1),
    ],
)
def test_a_row_after_a_break_is_loaded_or_rejected(parse, between, last, loaded, rejected):
    found = parse(f"| Model | MFU |\n|---|---|\n| a | 40% |\n{between}{last}", "page.md")
    assert (found.frame("runs").height, len(found.rejects())) == (loaded, rejected)


def test_an_unclear_rate_is_never_guessed(page, load):
    unclear = table("Model | GPUs | Throughput", "a | 8 | 1")
    with pytest.raises(IngestError, match="--map Throughput=tokens_per_second_per_gpu"):
        load(unclear, "only.md")
    assert page(unclear + table("Model | MFU", "b | 50"), "model") == [("b",)]
    assert "per job or per GPU" in page.found.rejects("reason")[0]


def test_a_page_without_results_is_skipped_with_one_line(warehouse, tmp_path):
    folder = tmp_path / "docs"
    folder.mkdir()
    example = (
        "```\n" + table("Model | Tokens/s", "x | 1") + "```\n<!--\n" + table("Model | MFU", "y | 1") + "-->"
    )
    (folder / "README.md").write_text(
        "# A, b, c\n" + table("Model | Status | GPU", "m | ✅ | H200") + example
    )
    (folder / "results.txt").write_text("Model | Tokens/s\r\n--- | ---\r\nm | 5\r\n")
    result = warehouse.ingest(folder)
    assert list(result.skipped.values()) == ["the page has no table of results."]
    assert (result.rows_loaded, result.needs_attention) == (1, False)


def test_old_mac_line_ends(page):
    assert page(table("Model | MFU", "m | 50").replace("\n", "\r"), "reported_mfu_pct") == [(50,)]


def test_a_page_may_hold_recipes(load, warehouse):
    load(table("Model | GPUs | MBS | GBS | TP", "m | 8 | 1 | 32 | 2"), "recipes.md")
    assert one(warehouse, "SELECT dp_size, grad_accum FROM recipe_metrics") == (4, 8)


FIRST, SECOND = table("Model | MFU", "a | 40"), table("Model | MFU", "b | 41")


def test_a_comment_that_is_never_closed_needs_attention_if_it_hides_rows(page):
    with pytest.raises(SourceError, match="line 1: a comment is never closed"):
        page("<!-- draft\n" + FIRST, "model")
    assert page(FIRST + "<!-- draft\n" + SECOND, "model") == [("a",)]
    assert "line 5: a comment is never closed" in page.found.problems[0]
    page(FIRST + "<!-- only prose", "model")
    assert page.found.problems == page.found.rejects() == []


@pytest.mark.parametrize("comment", [f"<!--\n{SECOND}-->", "<!-- | b | 41 | -->"])
def test_rows_in_a_comment_are_passed_over_with_a_note(page, comment):
    assert page(FIRST + comment, "model") == [("a",)]
    assert "stand in a comment: line 5." in page.notes
    assert page.found.problems == page.found.rejects() == []


def test_no_comment_starts_in_a_code_block(page):
    assert page(f"{FIRST}```html\n<!-- an example\n```\n{SECOND}<!-- x -->", "model") == [("a",), ("b",)]


@pytest.mark.parametrize("corner", ["**EVAL**", "Validation", "Test set", "Evaluation metrics"])
def test_the_speed_of_an_evaluation_is_no_training_run(page, corner):
    text = table("Train | A | B", "samples/sec | 2.5 | 8.5") + table(
        f"{corner} | A | B", "samples/sec | 1.5 | 0.5"
    )
    assert page(text, "samples_per_second") == [(2.5,), (8.5,)]
    assert "about inference or evaluation: line 5" in page.notes


def test_a_first_column_about_validation_hides_no_table_of_runs(page):
    assert page(table("Validation | samples/sec", "on | 2.5"), "samples_per_second") == [(2.5,)]


def test_a_skipped_table_loads_with_the_advised_flag(page):
    text = table("GPUs | Tokens/s/GPU", "8 | 100.5") + table("NGPU | tpgps", "16 | 90.5")
    assert page(text, "num_gpus") == [(8,)]
    assert "line 5. To name such a column, give for example --map" in page.notes
    rows = page(text, "num_gpus, tokens_per_second_per_gpu", map={"tpgps": "tokens_per_second_per_gpu"})
    assert rows == [(8, 100.5), (16, 90.5)]
