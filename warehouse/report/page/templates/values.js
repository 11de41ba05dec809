"use strict";
// Values as people read them, as in warehouse/text/rounding.py and warehouse/report/content/wording.py.

// What the report holds: see data.py.
let DATA;
const collator = new Intl.Collator("en", { numeric: true });
const formats = [0, 1, 2, 3, 4].map(
  (digits) => new Intl.NumberFormat("en", { minimumFractionDigits: digits, maximumFractionDigits: digits }),
);

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter((child) => child != null && child !== false && child !== ""));
  return made;
}

const counted = (number, noun) => `${formats[0].format(number)} ${noun}${number === 1 ? "" : "s"}`;
const shortened = (text, length) => (text.length > length ? `${text.slice(0, length - 1)}…` : text);

function roundedNumber(value, name, isAmongFractions) {
  const size = Math.abs(value);
  const isWhole = Number.isInteger(value) && !isAmongFractions;
  if (isWhole && /(^|_)(line|id|year|snapshot)$|^step$/.test(name)) return String(value);
  if (size >= 1000) return formats[0].format(value);
  if (name.endsWith("pct")) return formats[1].format(value);
  if (size > 0 && size < 0.1) return String(Number(value.toPrecision(3)));
  if (/(^|_)ratio(_|$)/.test(name)) return formats[4].format(value);
  return formats[size === 0 || isWhole ? 0 : size >= 100 ? 1 : size >= 10 ? 2 : 3].format(value);
}

function listed(value) {
  if (value === null || typeof value !== "object") return String(value ?? "");
  const parts = Object.entries(value).map(([key, each]) => (Array.isArray(value) ? "" : `${key}=`) + listed(each));
  return parts.join(", ");
}

function shown(value, column) {
  if (value === null) return "";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value === "number") return roundedNumber(value, column.name, column.hasFractions);
  if (column.kind === "json") return listed(JSON.parse(value));
  if (column.name === "metric") return headingOf(value);
  if (column.kind === "time") return value.slice(0, 16);
  return column.kind === "run" ? (DATA.runs.get(value)?.name ?? value) : value;
}

const cellText = (section, row, name) => shown(row[name] ?? null, section.column(name));
const runOf = (row) => DATA.runs.get(row.run_id ?? row.candidate_run_id);

// The known values of some columns, such as `llama3-8b · lora · 8 GPUs`.
function phrase(section, row, names) {
  const parts = names.map((name) => {
    const value = row[name] ?? null;
    const column = section.column(name);
    if (value === null && name === "model") return runOf(row) ? `${runOf(row).name} (no model)` : "unknown model";
    if (value === null) return name === "run_name" ? runOf(row)?.name : "";
    if (name === "num_gpus" && typeof value === "number") return counted(value, "GPU");
    if (typeof value === "boolean") {
      return name.startsWith("is_") ? value && column.heading.toLowerCase() : `${column.heading}: ${shown(value)}`;
    }
    if (name === "axis") return headingOf(value);
    return (DATA.phrases.get(name) ?? "{}").replace("{}", () => shown(value, column));
  });
  return parts.filter(Boolean).join(" · ");
}

// A row's `setup` as its settings, and those that all of some rows have.
const wordsOf = (row) => (row.setup ? row.setup.split(/ (?=\w+=)/).filter((word) => !word.startsWith("unnamed_run=")) : []);
const sharedWords = (rows) => rows.map((row) => new Set(wordsOf(row))).reduce((all, own) => new Set([...all].filter((word) => own.has(word))));

const headingOf = (name) => DATA.headings.get(name) ?? name;

// As warehouse/text/formats.py writes it: text that a spreadsheet would run gets a leading apostrophe.
function csvCell(value) {
  let text = String(value ?? "");
  if (typeof value === "string" && /^(?![-+][\d.]*$) *[-=+@\t\r]/.test(text)) text = `'${text}`;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

const shellWord = (text) => (/^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`);
