import csv
import io
import subprocess

import pytest

from tests.support import ROOT, read_rows, run
from tests.warehouse.report.browser.reading import choose, download, drawn, number, table, traces
from tests.warehouse.report.conftest import ODD_NAMES
from warehouse.report import write_report
from warehouse.report.page import data as page_data

pytestmark = pytest.mark.slow


@pytest.fixture
def page_of(visit, warehouse, tmp_path):
    def page_of(spec, **options):
        (tmp_path / "spec.toml").write_text(spec)
        return visit(write_report(warehouse, tmp_path / "spec.toml", tmp_path / "out"), **options)

    return page_of


def test_a_model_has_the_curves_best_rate_and_largest_batch_of_the_questions(
    visit, shared_report, shared_inputs
):
    model = "granite-7b-base"
    page = visit(shared_report, choice=f"model={model}")
    best = shared_inputs.query("fastest", model=model, per_gpu=True)["tokens_per_second_per_gpu"].drop_nulls()
    bars = [x for trace in traces(page, "throughput") if trace.get("type") == "bar" for x in trace["x"]]
    assert len(best) > 2
    assert set(best) <= set(bars)

    curves = (shared_inputs.query("scaling", model=model, mode=mode) for mode in ("strong", "weak"))
    points = {
        point for rows in curves for point in rows.select("curve_id", "num_gpus", "efficiency_pct").rows()
    }
    lines = (zip(line["customdata"], line["x"], line["y"], strict=True) for line in traces(page, "scaling"))
    assert {point for line in lines for point in line} == points

    sweeps = (
        shared_inputs.query("max_batch", model=model).select("seq_len", "num_gpus", "max_batch_size").rows()
    )
    headings = ("Length (tokens)", "GPUs", "Largest batch that ran")
    cells = [tuple(row.get(name, "") for name in headings) for row in table(page, "max_batch")]
    assert sorted(cells) == sorted(tuple(f"{n:,}" if n else "" for n in row) for row in sweeps)


def test_the_choice_drives_every_section_and_is_kept_in_the_address(visit, shared_report, shared_inputs):
    page = visit(shared_report, choice="model=granite-7b-base&seq_len=8192")
    assert page.input_value("[name=model]") == "granite-7b-base"
    assert max(number(row["Largest batch that ran"]) for row in table(page, "max_batch")) == 64
    # The best at this length is not among the bests of all lengths.
    at_length = shared_inputs.query("fastest", model="granite-7b-base", seq_len=8192, per_gpu=True)
    saved = list(csv.DictReader(io.StringIO(download(page, "throughput"))))
    assert [(row["run_id"], float(row["tokens_per_second"])) for row in saved] == at_length.select(
        "run_id", "tokens_per_second"
    ).rows()
    assert list(saved[0]) == at_length.columns
    by_model = shared_inputs.query("compare", axis="method", model="granite-7b-base")
    pairs = [number(row["Pairs"]) for row in table(page, "comparisons") if row["Axis"] == "method"]
    assert sorted(pairs) == sorted(by_model["n_pairs"])
    assert page.inner_text("#comparisons .gap").startswith("Not narrowed by length.")

    choose(page, model="granite-8b-code-base", seq_len="", gpu_model="L40S")
    rows = table(page, "fit_map")
    assert (
        len(rows) == len(shared_inputs.query("fit_map", model="granite-8b-code-base", gpu_model="L40S")) > 0
    )
    assert page.inner_text("#goodput .gap").startswith(
        "Nothing for model granite-8b-code-base, GPU L40S. Needs goodput"
    )
    page.go_back()
    assert page.input_value("[name=gpu_model]") == ""
    page.click(".chooser .clear")

    # A finding leads to its chart, and a run's name to the run.
    page.locator(".findings a.topic", has_text="Never ran").click()
    assert page.input_value("[name=model]") == "mixtral-8x7b-instruct-v0.1"
    assert 0 < drawn(page).locator("#outcomes .plot").bounding_box()["y"] < 400
    page.click(".chooser .clear")
    nan_run = page.locator("#throughput td a", has_text="nan_loss")
    assert nan_run.inner_text().startswith("⚠")
    labels = drawn(page).locator("#throughput .annotation-text").all_text_contents()
    assert "unknown model" not in " ".join(labels)
    assert any(label.startswith("⚠ maxtext_v6e8") for label in labels)
    nan_run.click()
    assert "NaN" in page.inner_text("#runs .run .gap")
    assert "nan_loss" in page.inner_text("#runs .facts")
    run_id = page.url.split("run=")[1][:16]
    steps = shared_inputs.sql(
        "SELECT step_seconds FROM steps WHERE run_id = ? AND step_seconds > 0", [run_id]
    )
    assert sorted(y for trace in traces(page, "runs") for y in trace["y"]) == sorted(steps["step_seconds"])


def test_a_table_sorts_by_value_and_filters(visit, overview):
    page = visit(overview)
    header = page.locator("#scaling").get_by_role("button", name="Tokens/s")
    for is_descending in (False, True):
        header.click()
        rates = [number(row["Tokens/s"]) for row in table(page, "scaling")]
        assert len(rates) > 30
        assert rates == sorted(rates, reverse=is_descending)
    page.fill("#scaling input", "GPT3-175b fp8")
    assert [row["GPUs"] for row in table(page, "scaling")] == ["2,048", "1,024", "512", "256", "128"]
    page.fill("#fit_map input", "ran")
    assert {row["Outcome"] for row in table(page, "fit_map")} == {"ran"}
    page.fill("#throughput input", "A100")
    assert {row["GPU"] for row in table(page, "throughput")} == {"A100-SXM-80GB"}
    page.fill("#throughput input", "lora")
    assert {row["Method"] for row in table(page, "throughput")} == {"lora"}
    assert (
        page.locator("#scaling input").bounding_box()["y"]
        < page.locator("#scaling table").bounding_box()["y"]
    )
    page.goto("about:blank")
    page.go_back()
    assert len(table(drawn(page), "scaling")) == 5
    assert page.input_value("#scaling input") == "GPT3-175b fp8"


_OVERLAPS = """() => [...document.querySelectorAll(".plot")].flatMap((plot) => {
    const texts = [...plot.querySelectorAll("text")].filter((text) => text.textContent.trim());
    const boxes = texts.map((text) => text.getBoundingClientRect());
    const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
        && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 2;
    const pair = (i, j) => [[texts[i].textContent, texts[j].textContent]];
    return boxes.flatMap((a, i) => boxes.flatMap((b, j) => i < j && meet(a, b) ? pair(i, j) : []));
})"""


def test_on_a_phone_the_answers_are_in_view_and_no_labels_overlap(visit, shared_report):
    page = visit(shared_report, 360)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate(_OVERLAPS) == []
    answers = page.locator("tbody tr:first-child td.answer:visible").all()
    assert len(answers) > 10
    assert all(0 <= (box := cell.bounding_box())["x"] <= 360 - box["width"] for cell in answers)
    assert page.evaluate("scrollTo({top: 5000, behavior: 'instant'}), scrollY") > 0
    assert page.locator(".chooser").bounding_box()["y"] == 0


def test_without_scripts_the_findings_and_tables_read(visit, overview):
    page = visit(overview, java_script_enabled=False)
    (result,) = (result for result in overview.sections if result.slug == "scaling")
    assert page.locator("#scaling tbody tr:visible").count() == len(result.rows)
    assert page.locator(".findings > li:visible").count() == len(overview.findings)
    assert not page.is_visible(".chooser")


def test_names_stay_text_in_the_page_its_charts_downloads_and_commands(visit, odd_names, tmp_path):
    page = visit(odd_names, permissions=["clipboard-read", "clipboard-write"])
    assert sorted(row["Model"] for row in table(page, "throughput")) == sorted(ODD_NAMES)
    labels = page.locator("#throughput .annotation-text").all_text_contents()
    assert all(any(label.startswith(name) for label in labels) for name in ODD_NAMES)
    assert page.locator("img, .plot a").count() == 0
    assert not odd_names.needs_attention
    saved, written = (
        csv.DictReader(io.StringIO(download(page, "throughput"))),
        read_rows(odd_names.path.with_name("throughput.csv")),
    )
    assert [row["model"] for row in saved] == [row["model"] for row in written]
    for name in ODD_NAMES:
        choose(page, model=name)
        assert [row["Model"] for row in table(page, "throughput")] == [name]
    page.click("#throughput .copy")
    page.wait_for_selector("#throughput .copy:text('Copied')")
    command = page.evaluate("navigator.clipboard.readText()")
    elsewhere = {"cwd": tmp_path, "env": {"PYTHONPATH": str(ROOT), "HOME": str(tmp_path)}, "text": True}
    output = subprocess.check_output(["/bin/sh", "-c", f"{command} --format csv --as-of 1"], **elsewhere)
    assert [row["model"] for row in csv.DictReader(io.StringIO(output))] == [ODD_NAMES[-1]]


def test_a_page_that_lacks_rows_says_so_for_the_choice(page_of, load, monkeypatch):
    monkeypatch.setattr(page_data, "_MOST_ROWS", 5)
    load([run(model=m, method=how, batch_size=b) for m in "ab" for how in ("full", "lora") for b in (1, 2)])
    page = page_of('[[section]]\nuse = "fit_map"')
    assert "it has 4 of the 8 rows" in page.inner_text("#fit_map .gap")
    choose(page, model="b")
    assert "it has 2 of the 4 rows of this choice" in page.inner_text("#fit_map .gap")
    choose(page, method="full")
    assert (page.is_visible("#fit_map .gap"), len(table(page, "fit_map"))) == (False, 2)
    choose(page, method="lora")
    assert "it has none of the 2 rows of this choice" in page.inner_text("#fit_map .gap")


def test_history_marks_its_change_and_samples_stand_in_for_tokens(page_of, load):
    rates = {day: 10 if day < 5 else 7 for day in range(1, 9)}
    rows = [
        {"model": "tuned", "num_gpus": 2, "samples_per_second": r, "measured_at": f"2020-03-0{d}"}
        for d, r in rates.items()
    ]
    load([*rows, run(), run(model="theirs", is_published=True)])
    page = page_of('[[section]]\nuse = "history"\n[[section]]\nuse = "throughput"')
    assert traces(page, "history")[0]["y"] == list(rates.values())
    assert page.inner_text("#history .change") == "30% slower since 5 March 2020."
    assert [trace["x"] for trace in traces(page, "throughput") if trace.get("type") == "bar"] == [
        [1000],
        [4.25],
    ]
    assert page.locator("#throughput .xtitle").all_text_contents() == [
        "Tokens/s per GPU",
        "Samples/s per GPU",
    ]
    assert "Published results are left to the table." in page.inner_text("#throughput figcaption")
    assert "(1 from published results)" in page.inner_text("#throughput .count")


def test_charts_of_your_own(page_of):
    def section(name, sql, chart):
        return f'[[section]]\nname = "{name}"\nsql = """{sql}"""\nchart = {{ {chart} }}\n'

    across = {
        "dates": "DATE '2026-04-01' + CAST(range AS INTEGER)",
        "texts": "'v' || range",
        "numbers": "10 ** range",
    }
    line = 'kind = "line", x = "x.y", y = "tokens_per_second"'
    colored = 'kind = "bar", label = "gpu_model", value = "n", color = "gpu_model", limit = 30'
    page = page_of(
        "".join(
            section(name, f'SELECT {x} AS "x.y", 7 * range AS tokens_per_second FROM range(3)', line)
            for name, x in across.items()
        )
        + section("many", "SELECT 'g' || range AS gpu_model, 1 AS n FROM range(25)", colored)
        + section("one", "SELECT 'g20' AS gpu_model, 1 AS n", colored)
        + section(
            "stacked",
            "FROM (VALUES ('whole', 60, 40), ('partial', 10, NULL)) AS t (name, work_seconds, lost_seconds)",
            'kind = "bar", label = "name", value = ["work_seconds", "lost_seconds"]',
        )
        + section(
            "guessed",
            "FROM (VALUES ('ran', 6, NULL, NULL, false), ('guess', 5, 4, 8, true)) AS t (name, hours, a, b, is_guess)",
            'kind = "bar", label = "name", value = "hours", low = "a", high = "b", predicted = "is_guess"',
        )
    )
    for name, last in {"dates": "2026-04-03", "texts": "v2", "numbers": "100"}.items():
        assert traces(page, name)[0]["hovertext"][-1].endswith(f"X.y {last}<br>Tokens/s 14")
    colors = traces(page, "many")[0]["marker"]["color"]
    assert len(set(colors)) == 25
    assert traces(page, "one")[0]["marker"]["color"] == [colors[20]]
    assert [trace["x"] for trace in traces(page, "stacked")[:2]] == [[60], [40]]
    assert page.inner_text("#stacked figcaption") == "Not drawn for lack of a value: 1 row."
    bars, ranges, _ = traces(page, "guessed")
    assert ([color == "#fff" for color in bars["marker"]["color"]], ranges["x"]) == (
        [False, True],
        [4, 8, None],
    )
