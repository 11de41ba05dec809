import pytest

from warehouse.report.content.spec_file import read_spec
from warehouse.report.spec import OVERVIEW
from warehouse.sqlfiles.questions import saved_queries

FASTEST = '[[section]]\nquery = "fastest"\n'


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("title = ", "this is not TOML"),
        ('title = "t"', "no [[section]] and no [[alert]]"),
        ('titel = "t"', 'titel: there is no key "titel". Did you mean title?'),
        ('[section]\nquery = "fastest"', "section: must be written in double brackets"),
        (FASTEST + '[[section]]\nquery = "fastset"', "section[2].query: there is no question"),
        (FASTEST + 'sql = "SELECT 1"', "section[1]: give one of query"),
        ('[[section]]\nsql = "SELECT 1"', "section[1].title: is missing"),
        (FASTEST + FASTEST, 'section[2].name: section[1] is "fastest" too'),
        (FASTEST + 'name = "../x"', "section[1].name: must be"),
        (FASTEST + "rows = true", "section[1].rows: must be a whole number"),
        (FASTEST + 'params = { modle = "x" }', 'section[1].params: fastest has no parameter "modle"'),
        (FASTEST + 'params = { num_gpus = "x" }', "section[1].params: num_gpus must be a whole number"),
        (FASTEST + 'each = [{ num_gpus = 1 }, { num_gpus = "x" }]', "section[1].params or each: num_gpus"),
        (FASTEST + 'chart = { kind = "pie" }', "section[1].chart.kind: there is no kind of chart"),
        (FASTEST + 'chart = { kind = "bar", label = "model" }', "section[1].chart.value: is missing"),
        (
            FASTEST + 'chart = { kind = "bar", label = "modl", value = "n_runs" }',
            'section[1].chart.label: the query has no column "modl". Did you mean model',
        ),
        (FASTEST + 'sort = "-speed"', 'section[1].sort: the query has no column "speed"'),
        ('[[section]]\nquery = "recipe"\nfinding = true', "section[1].finding: only these queries"),
        ('[[alert]]\nuse = "regresion"', "alert[1].use: there is no built-in alert"),
        (
            '[[alert]]\nname = "a"\nsql = "SELECT 1 AS n;"\nmessage = "{m}"',
            'alert[1].message: the query has no column "m"',
        ),
        (FASTEST + '[webhook]\nurl_variable = "https://SECRET"', "webhook.url_variable: must be the name"),
    ],
)
def test_a_bad_spec_is_refused_with_its_key(report, spec, message):
    result = report(spec)
    assert (result.exit_code, result.out.exists()) == (2, False)
    assert message in result.stderr
    assert "spec.toml" in result.stderr
    assert "SECRET" not in result.output


def test_a_missing_spec_is_named(cli, tmp_path):
    result = cli("report", tmp_path / "none.toml", "--out", tmp_path / "out")
    assert result.exit_code == 2
    assert "none.toml: the spec cannot be read" in result.stderr


def test_a_built_in_entry_takes_changes(tmp_path):
    path = tmp_path / "spec.toml"
    path.write_text('[[section]]\nuse = "scaling"\ntitle = "Ours"\nparams = { mode = "best", model = "m" }')
    (section,) = read_spec(path, saved_queries()).sections
    assert (section.title, section.chart.kind) == ("Ours", "scaling")
    assert section.calls == [{"mode": "best", "model": "m"}]


def test_the_overview_is_printed_as_a_spec(cli):
    assert cli("report", "--show-spec").stdout == OVERVIEW.read_text()
