import csv
import io
import re
import resource
import shlex
from collections import defaultdict
from functools import partial

import pytest

from tests.support import ROOT, read_rows, run, tunehouse, write_rows
from warehouse import Warehouse
from warehouse.report import write_report
from warehouse.report.content import asking

pytestmark = pytest.mark.slow


def test_the_overview_of_the_examples_opens_with_findings(overview):
    found = defaultdict(str)
    for finding in overview.findings:
        found[finding.topic] += finding.text
    assert [result.error for result in overview.results if result.error] == []
    assert not overview.needs_attention
    assert "in this first report" in found["New"]
    assert "RoCE: on is within 2% of off (5 matched pairs, 10 runs)." in found["All else equal"]
    # 7,322 tokens/s on two GPUs against 4,339 on one.
    assert "84.4% from 1 to 2 GPUs (strong scaling, 2 runs)" in found["Scaling"]
    assert "granite-7b-base (gptq-lora) on 2 × A100-SXM-80GB" in found["Fastest"]
    assert "4,778 tokens/s per GPU (1 run)" in found["Fastest"]
    assert "failed 49 of 49 runs" in found["Never ran"]
    assert overview.findings[0].topic == "Never ran"
    assert all(finding.next_step for finding in overview.findings)
    assert "Snapshot 1, stored" in overview.path.read_text()


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    """The sentences that open a report of these questions, each with its parameters."""
    folder = tmp_path_factory.mktemp("findings")
    versions = {("steady", "1.0"): 100, ("steady", "1.1"): 100, ("slow", "1.0"): 100, ("slow", "1.1"): 50}
    variants = {("full", "bf16"): 100, ("lora", "bf16"): 120, ("full", "fp8"): 150}
    rows = [run(model=m, framework_version=v, tokens_per_second=rate) for (m, v), rate in versions.items()]
    rows += [
        run(method=method, dtype=dtype, seq_len=length, tokens_per_second=rate)
        for (method, dtype), rate in variants.items()
        for length in (512, 1024, 2048)
    ]
    rows.append(run(model="theirs", tokens_per_second=9000, is_published=True))
    warehouse = Warehouse(folder / "warehouse")
    warehouse.ingest(write_rows(folder / "runs.csv", rows))

    def findings(*sections):
        path = folder / "spec.toml"
        path.write_text(
            "".join(
                f'[[section]]\nname = "s{n}"\nquery = "{query}"\nparams = {{ {params} }}\nfinding = true\n'
                for n, (query, params) in enumerate(sections)
            )
        )
        return [finding.text for finding in write_report(warehouse, path, folder / "out").findings]

    return findings


def test_a_finding_says_nothing_of_comparisons_that_its_section_leaves_out(findings):
    assert findings(("regressions", ""))[0].startswith("1 configuration may be slower")
    assert findings(("regressions", 'verdict = "any"'))[0].startswith("1 of 2 configurations compared may")
    assert findings(("regressions", 'verdict = "any", across = "date"'))[0].endswith("has runs on two days.")


def test_a_finding_names_its_own_sections_axis_and_time(findings):
    new, by_method, by_dtype = findings(
        ("whats_new", 'since = "2020-01-01"'), ("compare", 'axis = "method"'), ("compare", 'axis = "dtype"')
    )
    assert new == "14 runs of 4 models since 2020-01-01: 14 ran. That includes 1 published result."
    assert by_method.startswith("Method: lora is 20% faster than full")
    assert by_dtype.startswith("dtype: fp8 is 50% faster than bf16")


def test_published_results_are_not_praised_beside_your_own(findings):
    assert "9,000" not in " ".join(findings(("fastest", "per_gpu = true")))
    (theirs,) = findings(("fastest", 'per_gpu = true, model = "theirs"'))
    assert theirs.endswith("9,000 tokens/s per GPU (1 run). These are published results.")


def test_a_sections_command_gives_its_csv(overview, cli):
    # Their parameters are a switch, none, a count and a number.
    single = [
        result for result in overview.sections if result.slug in ("throughput", "energy", "cost", "runs")
    ]
    assert [bool(result.rows) for result in single] == [True] * 4
    for result in single:
        repeated = cli(*shlex.split(result.commands[0])[1:], "--format", "csv").stdout
        written = overview.path.with_name(result.csv_name).read_text()
        # A parallel sum differs in its last digits from run to run.
        cut = [
            re.sub(r"\d+\.\d{9,}", lambda number: f"{float(number[0]):.9g}", text)
            for text in (repeated, written)
        ]
        assert cut[0] == cut[1], result.commands


def test_what_goes_wrong_is_told_first_and_by_its_cost(shared_report):
    told = [(finding.topic, finding.text) for finding in shared_report.findings if finding.is_bad]
    assert [topic for topic, _ in told] == ["Burnt", "Never ran", "Cannot run", "In doubt"]
    # 1,024 GPUs for 79,396 s.
    assert "(22,584 of" in told[0][1]
    assert "201729, which failed" in told[0][1]
    assert "2 recipes cannot run" in told[2][1]
    drawn = {result.slug for result in shared_report.sections if result.entry.chart and result.rows}
    assert {finding.section for finding in shared_report.findings if finding.topic != "Regressions"} <= drawn


def test_it_runs_in_16_gb_of_address_space(examples, tmp_path):
    spec = tmp_path / "spec.toml"
    spec.write_text('[[section]]\nuse = "throughput"')
    limit = partial(resource.setrlimit, resource.RLIMIT_AS, (16 * 10**9,) * 2)
    done = tunehouse(
        "report",
        spec,
        "--out",
        tmp_path / "out",
        "--warehouse",
        examples.path,
        "--as-of",
        1,
        preexec_fn=limit,
    )
    assert done.returncode == 0, done.stderr
    assert "granite-7b-base" in (tmp_path / "out" / "index.html").read_text()


def test_a_failing_section_shows_its_error_beside_the_others(report):
    result = report(
        """
        [[section]]
        title = "Broken"
        sql = "FROM nowhere"
        columns = "x"
        [[section]]
        title = "Undrawable"
        sql = "SELECT 'text' AS a"
        chart = { kind = "bar", label = "a", value = "a" }
        [[section]]
        title = "Writing"
        sql = "CREATE TABLE t AS SELECT 1"
        [[section]]
        title = "Sound"
        sql = "SELECT 12345 AS n"
        """
    )
    assert result.exit_code == 3
    assert [line.split('"')[1] for line in result.stderr.splitlines() if line.startswith("The section")] == [
        "Broken",
        "Undrawable",
        "Writing",
    ]
    for name in ("index.html", "report.md"):
        text = (result.out / name).read_text()
        assert all(part in text for part in ("nowhere", "must hold numbers", "12,345"))
    assert '<a href="#broken">Broken: failed</a>' in (result.out / "index.html").read_text()


def test_all_sections_see_one_snapshot(load, report, monkeypatch):
    load([run()])
    real = asking.run_sql

    def ingest_meanwhile(*arguments):
        if not seen:
            load([run(model="later")])
        seen.append(arguments)
        return real(*arguments)

    seen = []
    monkeypatch.setattr(asking, "run_sql", ingest_meanwhile)
    sections = (
        f'[[section]]\nname = "{v}"\nsql = "SELECT count(*) AS n FROM {v}"\n' for v in ("runs", "configs")
    )
    out = report("".join(sections)).out
    assert len(seen) == 2
    assert [read_rows(out / name) for name in ("runs.csv", "configs.csv")] == [[{"n": "1"}]] * 2


def test_what_is_cut_says_so_and_is_whole_in_the_csv(report):
    out = report(
        """
        [[section]]
        name = "many"
        sql = "SELECT range AS n, repeat('x', 1000) AS long, 1 AS hidden FROM range(3000)"
        columns = ["n", "long"]
        sort = "-n"
        chart = { kind = "bar", label = "n", value = "n" }
        """
    ).out
    page, markdown = ((out / name).read_text() for name in ("index.html", "report.md"))
    assert "The first 100 of 3,000 rows." in page
    assert "| 2,999 |" in markdown
    assert "10 of 3,000 rows; all are in `many.csv`" in markdown
    assert read_rows(out / "many.csv") == [
        {"n": str(n), "long": "x" * 1000, "hidden": "1"} for n in range(3000)
    ]


def test_names_stay_text_in_the_markdown_and_the_csv(odd_names):
    markdown = odd_names.path.with_name("report.md").read_text()
    assert "<script" not in markdown
    assert "| a\\|b |" in markdown
    models = [
        row[0] for row in csv.reader(io.StringIO(odd_names.path.with_name("throughput.csv").read_text()))
    ]
    assert "'=cmd()" in models
    assert "a|b" in models


def test_the_python_interface_writes_the_same_report(examples, tmp_path):
    spec = tmp_path / "spec.toml"
    spec.write_text('[[section]]\nquery = "energy"\nparams = { by = "all" }')
    (section,) = examples.report(spec, tmp_path / "out").sections
    assert section.records[0]["joules_per_token"] == pytest.approx(0.169, abs=0.0005)


def test_the_spec_in_the_manual_runs_on_the_examples(examples, tmp_path):
    manual = (ROOT / "docs" / "reports.md").read_text()
    (tmp_path / "ours.toml").write_text(manual.split("```toml\n")[1].split("```")[0])
    made = write_report(examples, tmp_path / "ours.toml", tmp_path / "out")
    assert [(bool(result.rows), result.error) for result in made.sections] == [(True, None)] * 2
    assert [alert.state for alert in made.alerts] == ["quiet"] * 2
