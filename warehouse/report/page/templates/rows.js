// Which rows answer a choice. Nothing here computes a figure: see choice.py.

const CHOICE = { model: "model", method: "method", gpu_model: "GPU", seq_len: "length" };
// In the address and in the controls, a value is text.
const UNKNOWN = "(unknown)";
const asChosen = (value) => (value === null || value === "unknown" ? UNKNOWN : String(value));

class Section {
  constructor(packed) {
    Object.assign(this, packed);
    this.byName = new Map(this.columns.map((column) => [column.name, column]));
    const { places, values } = this.columns[0];
    // Copies of one blank row share its shape, which makes them several times quicker to fill and to read.
    const blank = Object.fromEntries(this.columns.map((column) => [column.name, null]));
    const rows = (places ?? values).map(() => ({ ...blank }));
    for (const column of this.columns) {
      const { name, places, values } = column;
      rows.forEach((row, index) => (row[name] = values[places ? places[index] : index]));
      column.hasFractions = values.some((value) => typeof value === "number" && value % 1 !== 0);
      column.isProse = column.kind !== "run" && !(this.query === "run_list" && name === "name") && values.some((value) => value?.length > 40);
    }
    this.rows = rows.slice(0, rows.length - this.askedFor.length);
    this.askedRows = rows.slice(this.rows.length);
  }

  column(name) {
    return this.byName.get(name) ?? { name, heading: headingOf(name), kind: "text" };
  }

  // The rows, how many more the page lacks, and what of the choice the rows do not follow.
  answerTo(choice) {
    const wanted = choice[this.again];
    const isAgain = wanted !== undefined && !this.notAsked.map(asChosen).includes(wanted);
    const all = isAgain ? this.askedRows.filter((_, index) => asChosen(this.askedFor[index]) === wanted) : this.rows;
    const names = Object.keys(choice).filter((name) => name in this.narrows);
    const lacking = this.leftOut.filter(([key]) => names.every((name) => asChosen(key[name]) === choice[name]));
    return {
      rows: all.filter((row) => names.every((name) => asChosen(row[this.narrows[name]]) === choice[name])),
      leftOut: isAgain ? 0 : lacking.reduce((sum, [, count]) => sum + count, 0),
      ignored: Object.keys(choice).filter((name) => !names.includes(name) && !(isAgain && name === this.again)),
      isNarrowed: isAgain || names.length > 0,
    };
  }

  // The commands that give the answer to a choice.
  commandsFor(choice) {
    return this.commands.map(([command, takes]) => {
      // A recommendation for one model needs its length.
      const row = this.query === "recommend" && "model" in choice && (this.answerTo(choice).rows[0] ?? { seq_len: 4096, method: "full" });
      const values = { ...(row && { method: row.method, seq_len: row.seq_len }), ...choice };
      const given = takes.filter((name) => name in values && values[name] !== UNKNOWN);
      const words = given.map((name) => ` ${shellWord(`${name}=${values[name]}`)}`).join("");
      return `${command.slice(0, -DATA.options.length - 1)}${words} ${DATA.options}`;
    });
  }
}

// Every model, method, GPU model and length that stand together in some row. What a row does not say is absent.
function workloadsOf(sections) {
  const found = new Map();
  for (const section of sections) {
    const narrows = Object.entries(section.narrows);
    const add = (key) => found.set(JSON.stringify(key), key);
    const keyOf = (row) => Object.fromEntries(narrows.map(([name, column]) => [name, row[column]]));
    for (const [row] of grouped(section.rows, byColumns(Object.values(section.narrows)))) add(keyOf(row));
    for (const [key] of section.leftOut) add(key);
    for (const value of new Set(section.askedFor)) add({ [section.again]: value });
    for (const [row] of grouped(section.query === "recommend" ? section.askedRows : [], byColumns(Object.values(section.narrows)))) add(keyOf(row));
  }
  return [...found.values()].map((key) => Object.fromEntries(Object.entries(key).map(([k, v]) => [k, asChosen(v)])));
}

function grouped(rows, keyOf) {
  const groups = new Map();
  for (const row of rows) {
    const key = keyOf(row);
    if (groups.has(key)) groups.get(key).push(row);
    else groups.set(key, [row]);
  }
  return [...groups.values()];
}

const byColumns = (names) => (row) => names.reduce((key, name) => `${key}\0${row[name]}`, "");

// The first item of each kind, then the second of each, and so on, so that one model does not take all.
function inTurn(items, kindOf) {
  const taken = new Map();
  const turns = items.map((item) => taken.set(kindOf(item), (taken.get(kindOf(item)) ?? 0) + 1).get(kindOf(item)));
  return [...items.keys()].sort((one, other) => turns[one] - turns[other]).map((index) => items[index]);
}
