// One run in detail, or those that the reader ticked side by side.

const MOST_TICKED = 6;
const tickedIds = () => (address().get("runs") ?? "").split(",").filter(Boolean);
const stepsOf = (run) => DATA.details.get(run.run_id)?.steps ?? [];
const runById = (section, id) => DATA.runs.get(id) ?? section.rows.find((row) => row.run_id === id);
// All that is known of a run, by name: its configuration, then its date, software and machines.
const settingsOf = (run) => new Map((DATA.settings.get(run.run_id) ?? []).map((fact) => fact.split(/=(.*)/s, 2)));
const resultOf = (run, name) => run[name] ?? null;
const stepNumbers = (steps) => steps.map((step, index) => step[0] ?? index);
const stepLayout = (steps, width) => ({ width, height: 230, xaxis: axis("Step"), yaxis: amountAxis("Step time (s)", steps.map((step) => step[1]), 340) });

function doubtsOf(run) {
  const listed = DATA.sections.filter((section) => section.query === "doubts").flatMap((section) => section.rows);
  const found = listed.filter((row) => row.run_id === run.run_id && row.observed !== null).map((row) => row.doubt);
  return [...new Set([run.doubt, ...found])].filter(Boolean).join("; ");
}

function plainTable(headings, lines, className) {
  const line = (tag) => (cells) => element("tr", {}, ...cells.map((text) => element(tag, { className: text?.length > 40 ? "prose" : "" }, text ?? "")));
  return element("div", { className: `scroll ${className}` }, element("table", {}, element("thead", {}, line("th")(headings)), element("tbody", {}, ...lines.map(line("td")))));
}

function oneRun(section, run, width) {
  const [detail, steps] = [DATA.details.get(run.run_id), stepsOf(run)];
  const kinds = [["step", BLUE, (step) => !step[2] && !step[3]], ["warm-up", GREY, (step) => step[2] && !step[3]], ["lost in a restart", ORANGE, (step) => step[3]]];
  const present = kinds.filter(([, , test]) => steps.some(test));
  const traces = present.map(([, color, test]) => {
    const some = steps.filter(test);
    const x = some.map((step) => step[0] ?? steps.indexOf(step));
    return { mode: "markers", x, y: some.map((step) => step[1]), marker: { color, size: 6 }, ...hover(some.map((step, n) => `step ${x[n]}: ${roundedNumber(step[1], "")} s`)) };
  });
  const results = DATA.results.filter((name) => resultOf(run, name) !== null).map((name) => [headingOf(name), roundedNumber(run[name], name)]);
  const known = [...results, ...settingsOf(run)].map(([name, value]) => element("div", {}, element("dt", {}, name), element("dd", {}, value)));
  const remark =
    !run.is_from_log ? `This run is a row of a table, so it has no step times: ${run.path}${run.source_line ? `, line ${run.source_line}` : ""}.`
    : !detail ? "This page lacks the steps and files of this run. The command gives its facts."
    : !steps.length ? "No file gives the step times of this run."
    : steps.length < steps[0][4] ? `Drawn: ${steps.length} of ${counted(steps[0][4], "logged step")}, the slowest of each stretch.` : null;
  const origins = (detail?.facts ?? []).map(([name, value, path, isUsed]) => [name, isUsed ? value : `${value} (not used)`, path ?? "worked out from the other facts"]);
  return {
    width, legend: present.map(([name, color]) => [name, color]), title: run.name,
    subtitle: phrase(section, { ...run, run_id: null }, ["model", "method", "num_gpus", "gpu_model", "seq_len", "batch_size", "outcome"]),
    panel: element("div", { className: "run" },
      run.outcome !== "ran" && element("p", { className: "gap" }, `It did not run: ${run.outcome_reason ?? "its source gives no cause"}.`),
      doubtsOf(run) && element("p", { className: "gap" }, `⚠ In doubt: ${doubtsOf(run)}`),
      element("dl", {}, ...known), steps.length > 0 && plot(traces, stepLayout(steps, width), `Step times of ${run.name}`),
      remark && element("p", { className: "notes" }, remark), origins.length > 0 && plainTable(["Fact", "Value", "From"], origins, "facts"),
      commandBox([`tunehouse explain ${shellWord(run.run_id)} ${DATA.warehouse}`])),
  };
}

// Each result is also given over the first run's, unless their tokens are counted in different ways.
function sideBySide(section, runs, width) {
  const [first] = runs;
  const letters = runs.map((_, index) => "ABCDEF"[index]);
  const settings = runs.map(settingsOf);
  const names = [...new Set(settings.flatMap((own) => [...own.keys()]))];
  const differs = (name) => settings.some((own) => own.get(name) !== settings[0].get(name));
  const tokenKind = (run) => run.tokens_basis?.replace("packed", "stated");
  const isAlike = (run, name) => !/token|mfu/.test(name) || tokenKind(run) === tokenKind(first);
  const hasRatio = (run, name) => run !== first && first[name] && isAlike(run, name) && (run.rate_basis === "whole run") === (first.rate_basis === "whole run");
  const result = (name) => (run) =>
    resultOf(run, name) === null ? "" : roundedNumber(run[name], name) + (hasRatio(run, name) ? ` (×${(run[name] / first[name]).toFixed(3)})` : "");
  const lines = [
    ...DATA.results.filter((name) => runs.some((run) => resultOf(run, name) !== null)).map((name) => [headingOf(name), ...runs.map(result(name))]),
    ...(runs.some((run) => run.outcome !== "ran") ? [["Outcome", ...runs.map((run) => run.outcome_reason ?? run.outcome)]] : []),
    ...(runs.some(doubtsOf) ? [["In doubt", ...runs.map(doubtsOf)]] : []),
    ...names.filter(differs).map((name) => [name, ...settings.map((own) => own.get(name) ?? "unset")]),
  ];
  const traces = runs.flatMap((run, index) => {
    const [steps, x] = [stepsOf(run), stepNumbers(stepsOf(run))];
    const says = steps.map((step, n) => `${letters[index]}, step ${x[n]}: ${roundedNumber(step[1], "")} s`);
    return steps.length ? [{ mode: "markers", x, y: steps.map((step) => step[1]), marker: { color: nthColor(index), size: 6, opacity: 0.8 }, ...hover(says) }] : [];
  });
  const shared = names.filter((name) => !differs(name)).map((name) => `${name}=${settings[0].get(name)}`).join(", ");
  const lacking = letters.filter((_, index) => !stepsOf(runs[index]).length);
  return {
    width, title: `${counted(runs.length, "run")} side by side`, subtitle: names.some(differs) ? "Their results, and all in which they differ" : "No setting differs",
    legend: runs.map((run, index) => [`${letters[index]}: ${run.name}`, nthColor(index)]),
    panel: element("div", { className: "run" }, plainTable(["", ...letters], lines, "sides"),
      traces.length > 0 && plot(traces, stepLayout(runs.flatMap(stepsOf), width), "Step times of the ticked runs"),
      element("p", { className: "notes" }, `${shared ? `All have ${shared}. ` : ""}${lacking.length ? `No step times for ${lacking.join(", ")}. ` : ""}` +
        "The command also says what each setting costs, and where the time went."),
      commandBox(runs.slice(1).map((run) => `tunehouse diff ${shellWord(first.run_id)} ${shellWord(run.run_id)} ${DATA.warehouse}`))),
  };
}

// The ticked runs; else the one in the address; else the first of those chosen.
KINDS.set("run", (section, all) => {
  const ticked = tickedIds().map((id) => runById(section, id)).filter(Boolean).slice(0, MOST_TICKED);
  const id = address().get("run");
  const run = id ? runById(section, id) : (ticked[0] ?? runById(section, (all.find((row) => stepsOf(row).length > 5) ?? all[0])?.run_id));
  const missing = () => element("div", {}, element("p", { className: "gap" }, "This run is not on this page."), commandBox([`tunehouse explain ${shellWord(id)} ${DATA.warehouse}`]));
  const draw = (_, width) => [ticked.length > 1 && !id ? sideBySide(section, ticked, width) : run ? oneRun(section, run, width) : { width, title: id, panel: missing() }];
  return { noun: "run", first: 1, lacking: 0, items: run || id ? [run] : [], draw };
});

function tickBox(section, run) {
  const others = tickedIds().filter((id) => id !== run.run_id);
  const checked = others.length < tickedIds().length;
  const box = element("input", { type: "checkbox", checked, disabled: !checked && others.length >= MOST_TICKED, ariaLabel: `Compare ${run.name}` });
  // The table stays under the pointer, however the figure above it grows.
  box.onchange = () => {
    const table = box.closest(".table");
    const before = table.getBoundingClientRect().top;
    go({ runs: [...others, ...(box.checked ? [run.run_id] : [])].join(), run: "", at: section.slug }, { isStep: false, scrolls: false });
    scrollBy(0, table.getBoundingClientRect().top - before);
  };
  return box;
}
