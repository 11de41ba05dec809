// What all charts share: their look, their colours, and the order in which Plotly draws them.

// The first seven are Okabe and Ito's, which stay apart under every common kind of colour blindness.
const PALETTE = [
  "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#d9c400", "#332288", "#882255", "#7ba428",
  "#8c5a2b", "#7fd6c2", "#aa4499", "#12512b", "#ff9d9a", "#a493ee", "#2f4858", "#d6b98c",
];
const [BLUE, ORANGE, GREEN, , , RED] = PALETTE;
const [GREY, INK, MUTED] = ["#9aa3af", "#1b2430", "#566273"];
const FIXED_COLORS = new Map(
  Object.entries({
    "verdict confirmed": RED, "verdict unconfirmed": ORANGE, "verdict faster": BLUE, "verdict slower": RED,
    "verdict same": GREEN, "verdict unclear": ORANGE, "verdict within noise": GREY, "verdict too few pairs": GREY,
    "can_run false": RED, "can_run true": GREY,
    n_ran: BLUE, n_failed: ORANGE, n_impossible: GREY, rows_loaded: BLUE, rows_duplicate: GREY, rows_rejected: RED,
  }),
);
// 11px is just over 8 pt.
const FONT = { family: getComputedStyle(document.body).fontFamily, size: 11, color: MUTED };

const nthColor = (index) => PALETTE[index] ?? `hsl(${Math.round((index * 137.508) % 360)}, 55%, ${35 + (index % 4) * 9}%)`;

// A value has one colour of its own on the whole page, whatever is chosen. Frequent ones get the first colours.
const colorsByColumn = new Map();
function colorOf(name, value) {
  if (!name) return BLUE;
  if (value === null) return GREY;
  if (!colorsByColumn.has(name)) {
    const counts = new Map();
    for (const section of DATA.sections.filter((each) => each.byName.has(name))) {
      for (const rows of [section.rows, section.askedRows]) {
        for (const row of rows) counts.set(row[name], (counts.get(row[name]) ?? 0) + !row.is_published);
      }
    }
    counts.delete(null);
    const order = [...counts.keys()].sort((one, other) => counts.get(other) - counts.get(one));
    colorsByColumn.set(name, new Map(order.map((each, index) => [each, nthColor(index)])));
  }
  return FIXED_COLORS.get(`${name} ${value}`) ?? colorsByColumn.get(name).get(value);
}

function colorLegend(section, rows, name) {
  const firsts = name ? grouped(rows, (row) => row[name]).map((group) => group[0]) : [];
  const entries = firsts.map((row) => [phrase(section, row, [name]) || "unknown", colorOf(name, row[name])]);
  return entries.sort(([one], [other]) => collator.compare(plain(one), plain(other)));
}

// Plotly reads some HTML in its texts.
const literal = (text) => text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const ruler = document.createElement("canvas").getContext("2d");
function textWidth(text, size = FONT.size) {
  ruler.font = `${size}px ${FONT.family}`;
  return ruler.measureText(text).width;
}

// At most two lines of this width, for Plotly.
function wrapped(text, width, size) {
  const lines = [""];
  for (const word of text.split(/(?<= )/)) {
    if (lines.length < 2 && lines[0] && textWidth(lines[0] + word, size) > width) lines.push("");
    lines[lines.length - 1] += word;
  }
  return lines.map((line) => {
    while (line.length > 2 && textWidth(line.trim(), size) > width) line = shortened(line, line.length - 1);
    return literal(line.trim());
  });
}

function axis(title, more = {}) {
  const lines = { gridcolor: "#edf0f3", linecolor: "#c5ccd6", zeroline: false, fixedrange: true };
  const numbers = { separatethousands: true, exponentformat: "SI", minexponent: 4, nticks: 6, tickangle: 0 };
  return { title: { text: literal(title), font: FONT, standoff: 6 }, ...lines, ...numbers, ...more };
}

// Of candidate ticks, those that are far enough apart to be read. `place` gives a tick's position in pixels.
function spacedTicks(values, place, label) {
  const kept = [];
  for (const value of values) {
    const last = kept.at(-1);
    const room = kept.length ? Math.abs(place(value) - place(last)) : Infinity;
    if (room > (textWidth(label(value)) + textWidth(label(last ?? value))) / 2 + 8) kept.push(value);
  }
  return { tickvals: kept, ticktext: kept.map((value) => literal(label(value))) };
}

function logAxis(title, low, high, ticks, pixels) {
  const range = [low, high].map(Math.log10);
  const place = (value) => (Math.log10(value) * pixels) / (range[1] - range[0]);
  const label = (value) => (value >= 1 ? value.toLocaleString("en") : String(Number(value.toPrecision(3))));
  const inside = ticks.filter((tick) => tick >= low && tick <= high);
  return axis(title, { type: "log", range, ...spacedTicks(inside, place, label) });
}

const extent = (values) => values.reduce(([a, b], v) => [Math.min(a, v), Math.max(b, v)], [Infinity, -Infinity]);
const ascending = (values) => [...new Set(values)].sort((one, other) => one - other);

// Powers of two, and values that span more than a factor of 16, get a logarithmic axis.
function amountAxis(title, values, pixels) {
  const [low, high] = extent(values);
  const isDoubling = values.every((value) => Number.isInteger(Math.log2(value)));
  if (low <= 0 || (high / low <= 16 && !isDoubling)) return axis(title, { rangemode: "tozero", nticks: 5 });
  const tens = Array.from({ length: 28 }, (_, power) => Number(`1e${power - 12}`));
  const ticks = isDoubling ? ascending(values) : tens.flatMap((ten) => (high / low < 1000 ? [ten, 3 * ten] : [ten]));
  return logAxis(isDoubling ? title : `${title}, log scale`, low / 1.3, high * 1.3, ticks, pixels);
}

const note = (text, more) => ({ text: literal(text), showarrow: false, font: { ...FONT, color: INK }, ...more });
const hover = (texts) => ({ hoverinfo: "text", hovertext: texts.map((text) => literal(text).replaceAll("\n", "<br>")) });
const rule = (line, more) => ({ type: "line", layer: "below", line: { color: GREY, width: 1, dash: "4px,3px", ...line }, ...more });

// Plots wait here, so that a choice is answered at once and those in view are drawn first.
const waiting = new Map();
let isDrawing = false;

function plot(traces, layout, says) {
  const box = element("div", { className: "plot", role: "img", ariaLabel: says });
  box.style.height = `${layout.height}px`;
  const look = {
    font: FONT, showlegend: false, dragmode: false, hovermode: "closest", margin: { l: 54, r: 14, t: 8, b: 40 },
    paper_bgcolor: "rgba(0,0,0,0)", plot_bgcolor: "rgba(0,0,0,0)",
    hoverlabel: { bgcolor: "#fff", bordercolor: GREY, align: "left", font: { ...FONT, size: 12, color: INK } },
  };
  waiting.set(box, () => Plotly.newPlot(box, traces, { ...look, ...layout }, { displayModeBar: false }));
  return box;
}

function drawWaiting(milliseconds = 30) {
  for (const box of waiting.keys()) if (!box.isConnected) waiting.delete(box);
  if (window.Plotly) {
    const away = new Map([...waiting.keys()].map((box) => [box, Math.abs(box.getBoundingClientRect().top - 150)]));
    const end = performance.now() + milliseconds;
    for (const box of [...away.keys()].sort((one, other) => away.get(one) - away.get(other))) {
      const draw = waiting.get(box);
      waiting.delete(box);
      draw();
      if (performance.now() > end) break;
    }
  }
  document.body.ariaBusy = waiting.size > 0;
  if (window.Plotly) drawSoon();
}

function drawSoon() {
  document.body.ariaBusy = waiting.size > 0;
  if (isDrawing || !waiting.size) return;
  isDrawing = true;
  setTimeout(() => {
    isDrawing = false;
    drawWaiting();
  });
}
