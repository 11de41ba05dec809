"""What people come to the page for, on one synthetic warehouse."""

import shutil

import pytest

from tests.ingest.readers.training.writers import megatron
from tests.support import run, write_rows
from tests.warehouse.report.browser.reading import choose, drawn, table, traces
from warehouse import Warehouse
from warehouse.report import write_report

pytestmark = pytest.mark.slow

SECTIONS = ("throughput", "recommendations", "scaling", "max_batch", "history", "energy", "runs")
ALERTS = ("regression", "new_failure", "rejected_rows")
FAILED = {"is_valid": False, "tokens_per_second": None, "failure_reason": "CUDA out of memory"}
REAL = {"model": "llama3.1-8b", "method": "lora", "seq_len": 4096, "dtype": "bf16", "peak_memory_gib": 40}
ROCE = {"model": "roce", "num_gpus": 16, "num_nodes": 2, "batch_size": 16, "framework_version": "2.4.0"}
ROWS = [
    run(**REAL, tokens_per_second=10_000, gpu_power_avg_watts=600),
    run(**REAL, tokens_per_second=4000, gpu_power_avg_watts=380, gpu_model="A100-SXM-80GB"),
    run(model="between", tokens_per_second=5000, gpu_power_avg_watts=400),
    *(
        run(model="curves", num_gpus=count, batch_size=batch, tokens_per_second=1000 * count ** (batch / 40))
        for count in (1, 2)
        for batch in (32, 8, 16)
    ),
    run(**ROCE, run_name="with", enable_roce=True, tokens_per_second=1200, measured_at="2020-03-01 10:00"),
    run(
        **ROCE, run_name="without", enable_roce=False, tokens_per_second=1000, measured_at="2020-03-01 10:00"
    ),
    run(model="batches", batch_size=128, attention="flash"),
    run(model="batches", batch_size=8, attention="eager"),
    run(model="aaa-broken", run_name="too big") | FAILED,
    *(
        run(model="slower", tokens_per_second=rate, measured_at=f"2020-03-0{day}")
        for day, rate in enumerate((900, 900, 500, 500), 1)
    ),
    run(model="fails", measured_at="2020-03-01"),
    run(model="fails", measured_at="2020-03-02") | FAILED,
    run(model="unknown"),
    *(run(num_gpus=f"bad {n}") for n in range(9)),
]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jobs")
    write_rows(folder / "runs.csv", [{"is_valid": True} | row for row in ROWS])
    prices = {"H100-SXM": 3, "A100-SXM-80GB": 1}
    write_rows(
        folder / "prices.csv", [{"gpu_model": gpu, "usd_per_gpu_hour": usd} for gpu, usd in prices.items()]
    )
    for seconds in (2, 3):
        (folder / f"log{seconds}.log").write_text(megatron(seconds))
    warehouse = Warehouse(folder / "warehouse")
    warehouse.ingest(*folder.glob("*.csv"), *folder.glob("*.log"))
    entries = {"section": SECTIONS, "alert": ALERTS}
    spec = "".join(f'[[{kind}]]\nuse = "{name}"\n' for kind, names in entries.items() for name in names)
    (folder / "spec.toml").write_text(spec)
    return write_report(warehouse, folder / "spec.toml", folder / "out", send=False)


def cells(page, selector):
    rows = page.locator(f"{selector} tbody tr")
    return {
        name: rest
        for name, *rest in rows.evaluate_all("all => all.map((r) => [...r.cells].map((c) => c.textContent))")
    }


def test_ticked_runs_stand_side_by_side(visit, made):
    page = visit(made, choice="model=roce")
    assert {row["Name"]: row["Settings that differ"] for row in table(page, "runs")} == {
        "with": "enable_roce=true",
        "without": "enable_roce=false",
    }
    for name in ("without", "with"):
        page.get_by_label(f"Compare {name}", exact=True).check()
    assert cells(page, "#runs .sides") == {
        "Tokens/s": ["1,000", "1,200 (×1.200)"],
        "enable_roce": ["false", "true"],
    }
    assert page.inner_text("#runs .run code").startswith("tunehouse diff ")

    page.click(".chooser .clear")
    for name in ("log2.log", "log3.log"):
        page.locator("#runs tr", has_text=name).locator("input").check()
    assert [trace["y"][-1] for trace in traces(page, "runs")] == [2, 3]
    assert page.locator("#runs .plot").count() == 1


def test_a_runs_details_have_its_settings_date_rate_and_cause_of_failure(visit, made):
    page = visit(made, choice="model=roce")
    page.get_by_role("link", name="without", exact=True).first.click()
    facts = dict(
        zip(*(page.locator(f"#runs .run {tag}").all_inner_texts() for tag in ("dt", "dd")), strict=True)
    )
    expected = {"Tokens/s": "1,000", "enable_roce": "false", "framework_version": "2.4.0"}
    assert facts.items() >= (expected | {"measured_at": "2020-03-01 10:00"}).items()
    choose(page, model="aaa-broken")
    assert page.inner_text("#runs .run .gap") == "It did not run: out of memory."


def test_a_model_that_was_never_run_is_predicted_and_any_other_gets_the_command(visit, made):
    page = visit(made)
    assert "qwen2.5-14b" not in page.inner_text("#recommendations")
    for name in ("Qwen/Qwen2.5-14B", "our model"):
        choose(page, model="(other)")
        page.fill(".chooser input", name)
        page.press(".chooser input", "Enter")
        if "Qwen" in name:
            assert page.input_value("[name=model]") == "qwen2.5-14b"
            assert {row["Predicted"] for row in table(page, "recommendations")} == {"yes"}
            assert (
                page.locator("#recommendations .bar.hollow").count()
                == page.locator("#recommendations .bar").count()
                > 0
            )
    assert page.inner_text("#recommendations .gap").endswith("This command works them out:")
    assert "'model=our model' method=full seq_len=4096" in page.inner_text("#recommendations .command code")


def test_on_a_phone_a_choice_leads_to_its_answer_and_an_option_says_all(visit, made):
    page = visit(made, 360)
    choose(page, model="llama3.1-8b")
    assert 0 < drawn(page).locator("#throughput").bounding_box()["y"] < 200
    options = page.locator("#recommendations .options li", has_text="measured")
    # A billion tokens at 4,000 a second for $1 an hour, and at 10,000 for $3.
    assert options.locator(".cost").all_inner_texts() == ["$69.44", "$83.33"]
    cheap, dear = (bar.bounding_box()["width"] for bar in options.locator(".bar").all())
    assert cheap / dear == pytest.approx(69.44 / 83.33, rel=0.01)
    assert all(part in options.first.inner_text() for part in ("$1.00 per GPU-hour", "40", "GiB per GPU"))
    assert "dtype=bf16" in page.inner_text("#recommendations .assumed")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_curves_rows_and_bars_say_what_separates_them(visit, made):
    page = visit(made, choice="model=curves")
    strong = page.locator("#scaling .panel", has_text="strong")
    assert strong.locator(".legend li").all_inner_texts() == ["batch 8", "batch 16", "batch 32"]
    assert (
        len(set(strong.locator(".plot").evaluate("plot => plot.data.map((trace) => trace.line.color)"))) == 3
    )
    choose(page, model="batches")
    rows = {row["Settings that differ"]: row["Largest batch that ran"] for row in table(page, "max_batch")}
    assert rows == {"attention=flash": "128", "attention=eager": "8"}
    choose(page, model="")
    # By their energy alone, `between` would stand between the two GPUs.
    assert traces(page, "energy")[0]["x"] == pytest.approx([0.06, 0.095, 0.08])


def test_the_chooser_puts_answers_first_and_an_empty_section_says_why(visit, made):
    page = visit(made)
    offered = page.locator("[name=model] option").all_text_contents()
    assert offered.index("slower") < offered.index("qwen2.5-14b") < offered.index("aaa-broken")
    assert sum("unknown" in name for name in offered) == 1
    assert page.locator("#energy .whole:visible").count() > 0
    choose(page, model="between")
    assert page.locator("#energy .whole:visible").count() == 0
    assert (
        page.inner_text("#scaling .gap")
        == "Nothing for model between. Needs a configuration that ran on two GPU counts."
    )
    choose(page, gpu_model="A100-SXM-80GB")
    assert page.inner_text("#energy .gap") == "Nothing for GPU A100-SXM-80GB; without that there is 1 row."


def test_a_link_keeps_its_section_show_leaves_nothing_behind_and_clear_clears_all(visit, made):
    page = visit(made, choice="at=energy")
    page.locator("#energy").get_by_role("button", name="Model").click()
    page.fill("#energy input", "A100")
    assert [row["GPU"] for row in table(page, "energy")] == ["A100-SXM-80GB"]
    assert "at=energy" in page.evaluate("location.hash")
    page.locator(".findings > li", has_text="44% slower").get_by_text("Show").click()
    assert (page.input_value("[name=model]"), page.input_value("#energy input")) == ("slower", "")
    assert page.inner_text("#history .change") == "44% slower since 3 March 2020."
    assert [row["Model"] for row in table(page, "alert-new_failure")] == ["fails"]
    page.fill("#history input", "2020")
    page.click(".chooser .clear")
    assert page.evaluate("location.hash") == "#at=history"


# The words that lie on two lines.
_BROKEN_WORDS = """() => [...document.querySelectorAll("td, th")].flatMap((cell) => {
    const [walker, broken] = [document.createTreeWalker(cell, NodeFilter.SHOW_TEXT), []];
    for (let node; (node = walker.nextNode()); ) for (const word of node.data.matchAll(/[\\w.]+(-[\\d][\\w.-]*)?/g)) {
        const range = new Range();
        range.setStart(node, word.index), range.setEnd(node, word.index + word[0].length);
        const lines = new Set([...range.getClientRects()].map((box) => box.top));
        if (word[0].length < 40 && lines.size > 1) broken.push(word[0]);
    }
    return broken;
})"""


def test_print_has_the_choice_every_alert_and_no_small_clipped_or_broken_type(visit, made):
    # The width of A4 inside the margins.
    page = visit(made, 688, "gpu_model=H100-SXM")
    assert page.locator("#alert-rejected_rows .incidents li:visible").count() == 5
    page.emulate_media(media="print")
    assert page.inner_text(".chosen") == "Charts and tables: GPU H100-SXM."
    assert page.locator("#alert-rejected_rows .incidents li:visible").count() == 9
    assert page.locator("input:visible, select:visible").count() == 0
    assert drawn(page).evaluate("document.documentElement.scrollWidth") <= 688
    assert page.evaluate(_BROKEN_WORDS) == []
    sizes = page.locator("body *:visible").evaluate_all(
        "all => all.filter((e) => e.textContent.trim()).map((e) => parseFloat(getComputedStyle(e).fontSize))"
    )
    assert min(sizes) * 72 / 96 >= 8


@pytest.fixture
def firefox():
    """Playwright drives only its own build of Firefox."""
    program, driver = shutil.which("firefox") or shutil.which("firefox-esr"), shutil.which("geckodriver")
    if not (program and driver):
        pytest.skip("Firefox or geckodriver is not on the PATH")
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location = program
    options.add_argument("--headless")
    options.set_preference("network.dns.disabled", True)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        browser.implicitly_wait(120)
        yield browser


def test_the_main_jobs_in_firefox(firefox, made):
    def find(selector):
        firefox.find_element("css selector", "body[aria-busy=false]")
        return firefox.find_element("css selector", selector)

    def click(selector):
        firefox.execute_script("arguments[0].scrollIntoView({block: 'center'})", find(selector))
        find(selector).click()

    firefox.get(made.path.as_uri())
    assert "44% slower since 3 March 2020" in find("#history").text
    for name in ("log2.log", "log3.log"):
        click(f"#runs input[aria-label*='{name}']")
    assert "(×1.500)" in find("#runs .sides").text
    assert len(find("#runs .plot").find_elements("css selector", ".scatterlayer .trace")) == 2
    click("[name=model] option[value='qwen2.5-14b']")
    assert find("#recommendations .cost").text.startswith("≈ $")
    find("#recommendations input").send_keys("A100")
    assert "H100" not in find("#recommendations tbody").text
