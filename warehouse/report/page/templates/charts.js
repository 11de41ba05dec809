// The kinds of chart. Each gives its `items` (lines or panels) in the order of their interest, and draws some.

const isNumber = (value) => typeof value === "number";
const doubtOf = (section, row) => section.chart.color !== "doubt" && (row.doubt ?? runOf(row)?.doubt);

function lineLabel(section, row) {
  const names = section.chart.label;
  const sides = ["baseline", "candidate"].map((name) => {
    const text = cellText(section, row, name);
    return text === "true" ? "on" : text === "false" ? "off" : text;
  });
  const label =
    names.slice(-2).join() === "baseline,candidate"
      ? [phrase(section, row, names.slice(0, -2)), sides.join(" → ")].filter(Boolean).join(": ")
      : phrase(section, row, names) || "unknown";
  return doubtOf(section, row) ? `⚠ ${label}` : label;
}

// A plot with a labelled line for each row. On a wide screen a label stands beside its line; else above it.
function labelledLines(section, rows, width, traces, xaxisOf, more = {}) {
  const labels = rows.map((row) => lineLabel(section, row));
  const isNarrow = width < 600;
  const left = isNarrow ? 6 : Math.min(width * 0.48, Math.max(...labels.map((text) => textWidth(text, 12))) + 14);
  const lines = labels.map((text) => wrapped(text, isNarrow ? width - 12 : left - 13, 12));
  const extra = lines.some((each) => each.length > 1) ? 14 : 0;
  const step = (isNarrow ? 38 : 23) + extra;
  const place = isNarrow ? { xanchor: "left", yanchor: "bottom", yshift: 6, align: "left" } : { xanchor: "right", xshift: -6, align: "right" };
  const annotations = lines.map((each, y) => ({
    text: each.join("<br>"), showarrow: false, font: { ...FONT, size: 12, color: INK }, borderpad: 0, xref: "paper", x: 0, y, ...place,
  }));
  const layout = {
    width, height: step * rows.length + 48, margin: { l: left, r: 56, t: 4, b: 40 }, barmode: "relative", annotations,
    xaxis: xaxisOf(width - left - 56), ...more,
    yaxis: { visible: false, fixedrange: true, range: isNarrow ? [rows.length - 0.7, -0.75] : [rows.length - 0.5, -0.5] },
  };
  return { panel: plot(traces(13 / step), layout, `${section.title}: ${labels.join("; ")}`) };
}

const endTexts = (x, texts) => ({
  mode: "text", x, y: [...x.keys()], text: texts.map((text) => `\u00a0\u00a0${literal(text)}`), textposition: "middle right",
  textfont: { ...FONT, color: INK }, cliponaxis: false, hoverinfo: "skip",
});

const linesInTurn = (section, rows) =>
  section.chart.group ? inTurn(rows, (row) => row[section.chart.group]) : rows;

function inOrder(rows, all) {
  const taken = new Set(rows);
  return all.filter((row) => taken.has(row));
}

// Stacked columns are titled by the unit that their names share.
function stackTitle(section, names) {
  if (names.length === 1) return section.column(names[0]).heading;
  const shared = names[0].split("_").filter((word) => names.every((name) => name.split("_").includes(word)));
  return shared.join() === "n" ? "Runs" : shared.join(" ").replace(/^./, (first) => first.toUpperCase()) || "Total";
}

function bars(section, rows, width, names, title) {
  const { color, part, low, high, predicted } = section.chart;
  const says = (row, name) =>
    [`${lineLabel(section, row)}: ${names.length > 1 || name === part ? section.column(name).heading : title} ${cellText(section, row, name)}`, doubtOf(section, row)]
      .filter(Boolean).join("\n");
  const used = names.filter((name) => names.length === 1 || rows.some((row) => row[name]));
  const fill = (name) => FIXED_COLORS.get(name) ?? nthColor(names.indexOf(name));
  const isRange = (row) => low && high && isNumber(row[low]) && isNumber(row[high]);
  const trace = (name, thickness, marker, more) => ({
    type: "bar", orientation: "h", x: rows.map((row) => row[name]), y: [...rows.keys()], width: thickness, marker,
    ...hover(rows.map((row) => says(row, name))), ...more,
  });
  const marker = (name) => {
    const colors = rows.map((row) => (names.length > 1 ? fill(name) : colorOf(color, row[color])));
    return {
      color: colors.map((each, index) => (rows[index][predicted] ? "#fff" : each)),
      line: { color: colors, width: rows.map((row) => (row[predicted] ? 1.5 : 0)) },
      opacity: rows.map((row) => (doubtOf(section, row) ? 0.4 : 1)),
    };
  };
  const ends = rows.map((row) => names.reduce((sum, name) => sum + row[name], 0));
  const texts = rows.map((row, index) => {
    const text = names.length > 1 ? roundedNumber(ends[index], names[0]) : roundedNumber(ends[index], names[0], section.column(names[0]).hasFractions);
    return row[predicted] ? `≈ ${text}` : text;
  });
  const reach = rows.map((row, index) => Math.max(0, isRange(row) ? row[high] : ends[index]));
  const traces = (thickness) => [
    ...used.map((name) => trace(name, thickness, marker(name))),
    ...(part ? [trace(part, thickness, { color: RED }, { base: 0 })] : []),
    { mode: "lines", line: { color: INK, width: 1 }, hoverinfo: "skip",
      x: rows.flatMap((row) => (isRange(row) ? [row[low], row[high], null] : [])),
      y: rows.flatMap((row, y) => (isRange(row) ? [y, y, null] : [])) },
    endTexts(reach, texts),
  ];
  const range = [Math.min(0, ...ends), Math.max(...reach) * 1.01 || 1];
  const legend = names.length > 1 ? used.map((name) => [section.column(name).heading, fill(name)]) : colorLegend(section, rows, color);
  if (part) legend.push(...(legend.length ? [] : [[title, BLUE]]), [section.column(part).heading, RED]);
  if (predicted) legend.push(["measured", MUTED, "solid"], ["predicted, with its 80% range", MUTED, "hollow"]);
  if (rows.some((row) => doubtOf(section, row))) legend.push(["⚠ in doubt", GREY, "pale"]);
  return { ...labelledLines(section, rows, width, traces, (pixels) => axis(title, { range, nticks: Math.min(6, pixels / 70) })), legend };
}

const KINDS = new Map();

KINDS.set("bar", (section, all) => {
  const names = section.chart.value;
  // A row that lacks one of the stacked columns has no known total. One in another metric gets a plot of its own.
  const isWhole = (row) => names.every((name) => isNumber(row[name]));
  const isOther = (row) => names.length === 1 && !isWhole(row) && row.metric && isNumber(row.value);
  const known = all.filter((row) => isWhole(row) || isOther(row));
  const turns = linesInTurn(section, known);
  // The bars of one panel stand together, and panels with something to compare come first.
  const together = section.chart.panel.length && grouped(known, byColumns(section.chart.panel)).sort((one, other) => (other.length > 1) - (one.length > 1));
  return {
    noun: "row", first: together ? 8 : 15, lacking: all.length - known.length, sizeOf: (item) => (together ? item.length : 1),
    items: together || (known.some(isOther) ? inTurn(turns, isWhole) : turns),
    draw(items, width) {
      const rows = together ? items.flat() : inOrder(items, known);
      const title = (row) => `${headingOf(row.metric)}${names[0].endsWith("per_gpu") ? " per GPU" : ""}`;
      const others = grouped(rows.filter(isOther), (row) => row.metric);
      return [
        ...(rows.some(isWhole) ? [bars(section, rows.filter(isWhole), width, names, stackTitle(section, names))] : []),
        ...others.map((group) => bars(section, group, width, ["value"], title(group[0]))),
      ];
    },
  };
});

// Ratios on a logarithmic axis, so that half and double are equally far from 1.
KINDS.set("range", (section, all) => {
  const { value: [value], color } = section.chart;
  const [low, high] = [section.chart.low ?? value, section.chart.high ?? value];
  const known = all.filter((row) => isNumber(row[value]) && row[value] > 0);
  const end = (row, name) => (isNumber(row[name]) && row[name] > 0 ? row[name] : row[value]);
  const times = (ratio) => `×${ratio.toFixed(Math.abs(ratio - 1) < 0.05 ? 3 : 2)}`;
  const draw = (items, width) => {
    const rows = inOrder(items, known);
    const says = (row) => `${lineLabel(section, row)}: ${times(row[value])}${end(row, low) === end(row, high) ? "" : `, from ${times(end(row, low))} to ${times(end(row, high))}`}`;
    const colors = rows.map((row) => colorOf(color, row[color]));
    const traces = () => [
      ...grouped([...rows.keys()], (y) => colors[y]).map((lines) => ({
        mode: "lines", line: { color: colors[lines[0]], width: 3 }, opacity: 0.5, hoverinfo: "skip",
        x: lines.flatMap((y) => [end(rows[y], low), end(rows[y], high), null]), y: lines.flatMap((y) => [y, y, null]),
      })),
      { mode: "markers", x: rows.map((row) => row[value]), y: [...rows.keys()], marker: { color: colors, size: 10 }, ...hover(rows.map(says)) },
      endTexts(rows.map((row) => end(row, high)), rows.map((row) => times(row[value]))),
    ];
    const [least, most] = extent([0.9, 1.1, ...rows.flatMap((row) => [end(row, low), end(row, high)])]);
    const ticks =
      most / least < 2.5 ? [0.5, 0.6, 0.7, 0.8, 0.9, 1, 1.1, 1.25, 1.5, 1.75, 2]
      : most / least < 8 ? [0.15, 0.25, 0.33, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6]
      : Array.from({ length: 41 }, (_, power) => 2 ** (power - 20));
    const xaxis = (pixels) => logAxis(`${section.column(value).heading}, log scale`, least / 1.05, most * 1.05, ticks, pixels);
    const shapes = [rule({}, { x0: 1, x1: 1, yref: "paper", y0: 0, y1: 1 })];
    return [{ ...labelledLines(section, rows, width, traces, xaxis, { shapes }), legend: colorLegend(section, rows, color) }];
  };
  return { noun: "row", first: 15, lacking: all.length - known.length, items: linesInTurn(section, known), draw };
});

// Panels stand side by side. `drawOne` gets the rows of one, and its width.
function panels(noun, items, drawOne, more = {}) {
  const draw = (groups, width) => {
    const columns = Math.max(1, Math.min(groups.length, Math.floor(width / 320)));
    const each = Math.floor((width - 24 * (columns - 1)) / columns);
    return groups.map((rows) => ({ width: each, ...drawOne(rows, each) }));
  };
  return { noun, first: 6, lacking: 0, items, draw, ...more };
}

// Text, such as a version, keeps the order of the rows.
function textAxis(title, texts, pixels) {
  const ticks = spacedTicks([...texts.keys()], (index) => (index * pixels) / texts.length, (index) => shortened(texts[index], 22));
  return axis(title, { range: [-0.5, texts.length - 0.5], showgrid: false, ...ticks });
}

function timeAxis(title, times, pixels) {
  const [first, last] = extent(times.map((time) => Date.parse(time.slice(0, 10))));
  const days = (last - first) / 864e5;
  const dtick = days > 1 ? 864e5 * Math.ceil((days * 70) / pixels) : undefined;
  const tickformat = days > 300 ? "%b %Y" : days > 1 || times[0].length <= 10 ? "%-d %b" : "%H:%M";
  return axis(title, { type: "date", tickformat, tick0: first, dtick: dtick ?? (times[0].length <= 10 ? 864e5 : undefined), nticks: 4 });
}

function points(section, all) {
  const { kind, x, color, label, frontier, panel } = section.chart;
  const yOf = (rows) => section.chart.y.find((name) => rows.some((row) => isNumber(row[name])));
  const known = (rows, y = yOf(rows)) => rows.filter((row) => row[x] !== null && isNumber(row[y]));
  const groups = grouped(all, byColumns(panel)).map((rows) => known(rows)).filter((rows) => rows.length);
  groups.sort((one, other) => other.length - one.length);
  const drawOne = (rows, width) => {
    const [across, y] = [section.column(x), yOf(rows)];
    const texts = across.kind === "number" || across.kind === "time" ? null : [...new Set(rows.map((row) => cellText(section, row, x)))];
    const place = (some) => ({
      x: some.map((row) => (texts ? texts.indexOf(cellText(section, row, x)) : row[x])), y: some.map((row) => row[y]),
    });
    const says = (row) =>
      [phrase(section, row, label.length ? label : [color ?? x]), ...[x, y].map((name) => `${section.column(name).heading} ${cellText(section, row, name)}`)].join("\n");
    const leftToRight = (some) => (texts ? some : sorted(section, some, x));
    const traces = grouped(rows, (row) => row[color]).map((series) => {
      const tint = colorOf(color, series[0][color]);
      // A line through two values at one place would show a change that did not happen.
      const isLine = kind === "line" && new Set(series.map((row) => row[x])).size === series.length;
      const ordered = leftToRight(series);
      return {
        mode: isLine ? "lines+markers" : "markers", ...place(ordered), line: { color: tint, width: 2 },
        marker: { color: tint, size: 7, opacity: frontier ? 0.7 : 0.9 }, ...hover(ordered.map(says)),
      };
    });
    const best = leftToRight(rows.filter((row) => row[frontier]));
    const ring = { symbol: "circle-open", size: 11, color: INK };
    traces.push({ mode: "lines+markers", ...place(best), line: { color: INK, width: 1, shape: "hv" }, marker: ring, hoverinfo: "skip" });
    const height = width > 700 ? 300 : 210;
    const values = rows.map((row) => row[x]);
    const layout = {
      width, height, yaxis: amountAxis(section.column(y).heading, rows.map((row) => row[y]), height * 1.5),
      xaxis: texts ? textAxis(across.heading, texts, width - 68) : (across.kind === "time" ? timeAxis : amountAxis)(across.heading, values, width - 68),
    };
    const title = phrase(section, rows[0], panel.slice(0, 1));
    return {
      title, subtitle: phrase(section, rows[0], panel.slice(1)), panel: plot(traces, layout, `${section.title}: ${title}`),
      legend: [...colorLegend(section, rows, color), ...(frontier ? [["on the frontier", INK, "ring"]] : [])],
    };
  };
  const lacking = all.length - groups.reduce((sum, rows) => sum + rows.length, 0);
  return panels("panel", inTurn(groups, (rows) => rows[0][panel[0]]), drawOne, { lacking });
}
KINDS.set("line", points).set("scatter", points);

// A line for each curve, against perfect scaling. A panel has the curves of one workload and mode.
KINDS.set("scaling", (section, all) => {
  const names = ["model", "method", "gpu_model", "dtype", "mode"];
  const curvesOf = (rows) => grouped(rows, (row) => row.curve_id).map((curve) => sorted(section, curve, "num_gpus"));
  // What stays the same along a curve. In weak scaling that is the batch of each GPU.
  const traitsOf = (curve) => {
    const [first] = curve;
    const isWeak = first.mode === "weak";
    const batch = first.batch_size === null || first.mode === "best" ? "" : isWeak ? `batch ${roundedNumber(first.batch_size / first.num_gpus, "")} per GPU` : phrase(section, first, ["batch_size"]);
    const words = [...sharedWords(curve.filter((row) => row.num_gpus > 1 || curve.length < 2))].filter((word) => !word.startsWith("num_nodes="));
    return [phrase(section, first, ["seq_len"]), batch, ...words].filter(Boolean);
  };
  const drawOne = (rows, width) => {
    const curves = curvesOf(rows).sort((one, other) => collator.compare(plain(traitsOf(one).join()), plain(traitsOf(other).join())));
    const says = (row) =>
      [
        phrase(section, row, ["seq_len", "batch_size", "num_gpus"]),
        `${cellText(section, row, "efficiency_pct")}% efficiency`,
        row.tokens_per_second !== null && `${cellText(section, row, "tokens_per_second")} tokens/s`,
        shortened(row.setup ?? "", 60),
      ].filter(Boolean).join("\n");
    const traces = curves.map((curve, index) => ({
      mode: "lines+markers", x: curve.map((row) => row.num_gpus), y: curve.map((row) => row.efficiency_pct), customdata: curve.map((row) => row.curve_id),
      line: { color: nthColor(index), width: 2 }, marker: { size: 6 }, ...hover(curve.map(says)),
    }));
    const traits = curves.map((curve) => traitsOf(curve));
    const isShared = (trait) => traits.every((own) => own.includes(trait));
    const keys = traits.map((own, index) => [own.filter((trait) => !isShared(trait)).join(" · ") || "the rest", nthColor(index)]);
    const counts = ascending(rows.map((row) => row.num_gpus));
    const weakest = rows.reduce((one, other) => (other.efficiency_pct < one.efficiency_pct ? other : one));
    const labelled = curves.length === 1 && counts.length * 40 < width ? curves[0].slice(1) : [weakest];
    const layout = {
      width, height: width > 700 ? 280 : 200,
      xaxis: { ...logAxis("GPUs", counts[0] / 1.2, counts.at(-1) * 1.25, counts, width - 68), showgrid: false },
      yaxis: axis("Efficiency (%)", { range: [0, Math.max(100, extent(rows.map((row) => row.efficiency_pct))[1]) * 1.08] }),
      shapes: [rule({}, { xref: "paper", x0: 0, x1: 1, y0: 100, y1: 100 })],
      annotations: labelled.map((row) =>
        note(`${Math.round(row.efficiency_pct)}%`, { x: Math.log10(row.num_gpus), y: row.efficiency_pct, ...(row.efficiency_pct < 15 ? { xanchor: "left", xshift: 2 } : { yshift: -11 }) })),
    };
    const title = phrase(section, rows[0], ["model", "method", "dtype"]);
    return {
      title, subtitle: [phrase(section, rows[0], ["gpu_model", "mode"]), ...traits[0].filter((trait) => isShared(trait) && !trait.includes("="))].join(" · "),
      panel: element("div", {}, plot(traces, layout, `Scaling of ${title}`), curves.length > 1 && legendOf(keys)), legend: [["perfect scaling", GREY, "dash"]],
    };
  };
  // More curves than can be told apart by colour get a panel for each length.
  const split = (rows) => (curvesOf(rows).length > 8 ? grouped(rows, (row) => row.seq_len) : [rows]);
  const groups = grouped(all, byColumns(names)).flatMap(split).sort((one, other) => other.length - one.length);
  return panels("curve", inTurn(groups, (rows) => rows[0].model), drawOne, { sizeOf: (rows) => new Set(rows.map((row) => row.curve_id)).size });
});

// The signs tell the outcomes apart in black and white.
const OUTCOMES = new Map([["ran", ["✓", BLUE]], ["failed", ["✕", ORANGE]], ["impossible", ["–", "#c5ccd6"]], ["untested", ["·", "#f4f6f8"]]]);

KINDS.set("fit_map", (section, all) => {
  const drawOne = (cells) => {
    const [batches, lengths] = ["batch_size", "seq_len"].map((name) => ascending(cells.map((cell) => cell[name])));
    const at = new Map(cells.map((cell) => [`${cell.seq_len} ${cell.batch_size}`, cell]));
    const square = (cell) => {
      const [sign, background] = OUTCOMES.get(cell?.outcome) ?? ["", ""];
      const title = cell ? `${phrase(section, cell, ["batch_size", "seq_len"])}: ${cell.outcome} (${cell.n_ran} of ${counted(cell.n_runs, "run")} ran)` : "";
      return element("span", { title, ariaLabel: title, role: "img", style: `background: ${background}; color: ${background === BLUE ? "#fff" : INK}` }, sign);
    };
    const tick = (value, className) => element("small", { className }, formats[0].format(value));
    const grid = element(
      "div", { className: "map", style: `grid-template-columns: max-content repeat(${batches.length}, minmax(max-content, 38px))` },
      ...lengths.reverse().flatMap((length) => [tick(length, "length"), ...batches.map((batch) => square(at.get(`${length} ${batch}`)))]),
      element("small", { className: "length" }, "batch"), ...batches.map((batch) => tick(batch, "")),
    );
    return {
      title: phrase(section, cells[0], ["model", "method"]), subtitle: `${phrase(section, cells[0], ["num_gpus", "gpu_model"])} · length by batch`,
      panel: grid, legend: [...OUTCOMES].map(([outcome, [sign, fill]]) => [`${sign} ${outcome}`, fill]),
    };
  };
  return panels("map", inTurn(grouped(all, byColumns(["model", "method", "gpu_model", "num_gpus"])), (rows) => rows[0].model), drawOne);
});

// Each configuration over days or versions. Those with an alert come first, then those that changed.
KINDS.set("history", (section, all) => {
  section.changesOf ??= new Map(grouped(section.changes, (row) => row.series_id).map((rows) => [rows[0].series_id, rows]));
  const alerted = new Map(DATA.alerted.map((id, index) => [id, index]));
  const rank = ([{ series_id: id }]) => alerted.get(id) ?? alerted.size + !section.changesOf.has(id);
  const drawOne = (unordered, width) => {
    const rows = sorted(section, unordered, "place");
    const [first] = rows;
    const versions = rows.map((row) => row.label);
    const xOf = (row) => row.measured_on ?? rows.indexOf(row);
    const says = (row) =>
      `${[...new Set([row.label, row.framework_version, row.git_commit?.slice(0, 7)])].filter(Boolean).join(" · ")}\n` +
      (isNumber(row.value) ? `${cellText(section, row, "value")} ${headingOf(row.metric).toLowerCase()}` : "no rate") +
      ` (${counted(row.n_runs, "run")}${row.n_failed ? `, ${row.n_failed} failed` : ""})`;
    const [measured, failed] = [rows.filter((row) => isNumber(row.value)), rows.filter((row) => row.value === null && row.n_failed)];
    const changes = section.changesOf.get(first.series_id) ?? [];
    const start = (change) => (first.measured_on ? change.label : versions.indexOf(change.label));
    const tint = (change) => (change.isOpen ? RED : MUTED);
    const traces = [
      { mode: "lines+markers", meta: first.series_id, x: measured.map(xOf), y: measured.map((row) => row.value), line: { color: BLUE, width: 1.5 },
        marker: { size: rows.length > 40 ? 3 : 6 }, ...hover(measured.map(says)) },
      { mode: "markers", x: failed.map(xOf), y: failed.map(() => 0), marker: { symbol: "x", size: 9, color: ORANGE }, cliponaxis: false, ...hover(failed.map(says)) },
    ];
    const layout = {
      width, height: width > 700 ? 260 : 190,
      xaxis: first.measured_on ? timeAxis("Day", rows.map(xOf), width - 68) : textAxis("Version or commit", versions, width - 68),
      yaxis: axis(headingOf(first.metric), { range: [0, extent([0, ...measured.map((row) => row.value)])[1] * 1.1 || 1], nticks: 5 }),
      shapes: changes.map((change) => rule({ color: tint(change), width: 1.5 }, { x0: start(change), x1: start(change), yref: "paper", y0: 0, y1: 1 })),
    };
    const title = phrase(section, first, ["model", "method", "dtype"]);
    const marks = changes.map((change) => element("small", { className: "change", style: `color: ${tint(change) === RED ? "var(--bad)" : MUTED}` }, change.says));
    return {
      title, subtitle: phrase(section, first, ["num_gpus", "gpu_model", "seq_len", "batch_size"]), details: first.setup,
      panel: element("div", {}, plot(traces, layout, `History of ${title}`), ...marks),
      legend: [["median of the runs", BLUE], ...(failed.length ? [["✕ all failed", ORANGE]] : []), ...(changes.length ? [["change point", RED, "dash"]] : [])],
    };
  };
  const series = grouped(all, (row) => row.series_id).sort((one, other) => rank(one) - rank(other) || other.length - one.length);
  return panels("configuration", series, drawOne);
});

const legendOf = (entries) =>
  element("ul", { className: "legend" }, ...entries.map(([name, color, className = ""]) => element("li", {}, element("i", { className, style: `--color: ${color}` }), name)));

// Fill a figure. Published results are never mixed with a user's own; they stand in where there are no others.
function drawFigure(figure, section, rows, width, more = 0) {
  const own = section.chart.kind === "run" ? rows : rows.filter((row) => !row.is_published);
  const { noun, first, lacking, items, draw, sizeOf = () => 1 } = KINDS.get(section.chart.kind)(section, own.length ? own : rows);
  // A reader who chose a model wants all of it.
  const limit = (section.chart.limit ?? first) * ("model" in currentChoice() ? 2 : 1) + more;
  const some = items.slice(0, limit);
  const drawn = some.length ? draw(some, width) : [];
  const entries = [...new Map(drawn.flatMap((each) => each.legend ?? []).map((entry) => [entry[0], entry])).values()];
  if (entries.some(([name]) => /\d/.test(name))) entries.sort((a, b) => !!a[2] - !!b[2] || collator.compare(plain(a[0]), plain(b[0])));
  const total = (groups) => groups.reduce((sum, group) => sum + sizeOf(group), 0);
  const rest = items.length - some.length;
  const caption = [
    rest && `Drawn: ${formats[0].format(total(some))} of ${counted(total(items), noun)}.`,
    lacking && `Not drawn for lack of a value: ${counted(lacking, "row")}.`,
    own.length && own.length < rows.length && "Published results are left to the table.",
    !own.length && rows.length && "These are published results.",
  ].filter(Boolean).join(" ");
  const extra = Math.min(rest, 8 * first);
  const onclick = () => (figure.redraw(more + extra), drawSoon());
  for (const old of figure.querySelectorAll(".js-plotly-plot")) Plotly.purge(old);
  figure.more = more;
  figure.replaceChildren(
    legendOf(entries),
    element("div", { className: "charts" }, ...drawn.map((each) =>
      element("div", { className: "panel", style: `width: ${each.width ?? width}px` },
        each.title ? element("h3", { title: each.details ?? "" }, each.title, element("small", {}, each.subtitle)) : null, each.panel))),
    element("figcaption", {}, caption, rest > 0 && element("button", { type: "button", onclick }, extra < rest ? "Draw more" : "Draw all")),
  );
  figure.hidden = !drawn.length && !caption;
}
