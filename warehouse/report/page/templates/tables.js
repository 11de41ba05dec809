// A section's table: it sorts, filters, and downloads the rows that match.

const FIRST_ROWS = 8;
const MORE_ROWS = 200;
const plain = (text) => text.toLowerCase().replace(/(?<=\d),(?=\d)/g, "");

// A term matches part of a text. If it is also some whole value, it matches only that, so that `lora` is not
// `gptq-lora` and `8` is not `128`; but always part of a model's or a GPU's name.
function filtered(section, rows, text) {
  const words = plain(text).split(/[\s,]+/).filter(Boolean);
  if (!words.length) return rows;
  section.values ??= section.shown.map((name) => {
    const column = section.column(name);
    return [name, column.isProse, new Map(column.values.map((value) => [value, plain(shown(value, column))]))];
  });
  const spaced = (cell) => ` ${cell.replace(/[\s,]+/g, " ")} `;
  const loose = (cell) => spaced(cell.replace(/[":;()/=]|\.(?= |$)/g, " "));
  // By column, the values that a term matches.
  const matching = (term, inPart) =>
    section.values.flatMap(([name, isProse, cells]) => {
      const matches = ([value, cell]) =>
        spaced(cell) === spaced(term) ||
        String(value).toLowerCase() === (value === null ? null : term) ||
        (isProse && loose(cell).includes(loose(term))) ||
        (typeof value === "string" && (inPart || (/model$/.test(name) && /^[a-z]+\d/.test(term))) && cell.includes(term));
      const values = new Set([...cells].filter(matches).map(([value]) => value));
      return values.size ? [[name, values]] : [];
    });
  // A value may have blanks in it, so the longest run of words that is one is taken.
  for (let start = 0, end; start < words.length; start = end) {
    let found;
    for (end = words.length; ; end--) {
      found = matching(words.slice(start, end).join(" "));
      if (found.length || end === start + 1) break;
    }
    if (!found.length) found = matching(words[start], true);
    rows = rows.filter((row) => found.some(([name, values]) => values.has(row[name])));
  }
  return rows;
}

// Unknown values come last in either direction.
function sorted(section, rows, order) {
  const column = section.byName.get(order.replace(/^-/, ""));
  if (!column) return rows;
  const sign = order.startsWith("-") ? -1 : 1;
  const key = (value) => (column.kind === "run" ? shown(value, column) : value);
  return [...rows].sort(({ [column.name]: one }, { [column.name]: other }) => {
    if (one === null || other === null) return (one === null) - (other === null);
    return sign * (column.kind === "number" ? one - other : collator.compare(key(one), key(other)));
  });
}

function download(section, rows, isPartial) {
  const names = section.columns.map((column) => column.name).filter((name) => !name.startsWith(" "));
  const lines = [names, ...rows.map((row) => names.map((name) => row[name]))];
  const text = lines.map((line) => `${line.map(csvCell).join(",")}\n`).join("");
  const parts = [section.slug, ...Object.values(currentChoice()), ...(isPartial ? ["partial"] : [])];
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  element("a", { href, download: `${parts.join("-").replace(/[^\w.-]+/g, "_")}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

// Where room is short, a column that only repeats the choice gives way.
const classOf = (section, column, choice) =>
  [
    column.kind === "number" ? "n" : column.isProse && "prose",
    column.name === section.answer ? "answer" : Object.hasOwn(choice, column.name) && section.narrows[column.name] && "is-chosen",
  ].filter(Boolean).join(" ");

// For each row, the settings that tell it from the other rows of its workload, and that no column shows.
function differences(section, rows) {
  const found = new Map();
  for (const alike of grouped(rows, byColumns(["model", "method", "gpu_model"]))) {
    const shared = sharedWords(alike);
    for (const row of alike) found.set(row, wordsOf(row).filter((word) => !shared.has(word) && !section.shown.includes(word.split("=")[0])).join(" "));
  }
  return found;
}

// In print, a line may break between words, and never at the hyphen of a name or a date.
const unbroken = (text) => text.split(/( )/).map((word) => (word.includes("-") && word.length < 40 ? element("span", { className: "word" }, word) : word));

function tableCell(section, row, column, choice, setup) {
  const text = column.name === "setup" ? setup : shown(row[column.name], column);
  const cell = element("td", { className: classOf(section, column, choice) }, ...unbroken(shortened(text, 240)));
  cell.dataset.heading = column.heading;
  const isName = section.chart?.kind === "run" && column.name === "name";
  const run = isName ? row.run_id : column.kind === "run" && row[column.name];
  if (run) {
    const doubt = isName ? row.doubt : DATA.runs.get(run)?.doubt;
    const name = doubt ? `⚠ ${text}` : text;
    cell.classList.add("name");
    cell.title = [text, doubt].filter(Boolean).join("\n");
    cell.replaceChildren(runSection() ? link(name, { run, at: runSection().slug }) : name);
    if (isName) cell.prepend(tickBox(section, row));
  } else if (text.length > 240) cell.title = text;
  return cell;
}

class Table {
  constructor(section, box) {
    this.section = section;
    this.limit = FIRST_ROWS;
    const slug = section.slug;
    const suggestions = element("datalist", { id: `_values_${slug}` });
    this.filter = element("input", {
      type: "search",
      placeholder: "Filter",
      ariaLabel: `Filter the rows of ${section.title}`,
      oninput: () => go({ [`filter.${slug}`]: this.filter.value, at: slug }, { isStep: false, scrolls: false }),
      onfocus: () => suggestions.replaceChildren(...this.suggestions().map((value) => element("option", { value }))),
    });
    this.filter.setAttribute("list", suggestions.id);
    this.count = element("span", { className: "count", ariaLive: "polite" });
    this.save = element("button", { type: "button", className: "save" }, section.isLean ? "Download these columns" : "Download CSV");
    if (section.isLean) this.save.title = `To seven digits. ${slug}.csv, beside this page, has every column and digit.`;
    this.save.onclick = () => download(section, this.matching, this.answer.leftOut > 0);
    this.more = element("button", { type: "button", className: "more" });
    this.scroll = box.querySelector(".scroll");
    this.body = box.querySelector("tbody");
    this.headers = [...box.querySelectorAll("th")];
    this.headers.forEach((header, index) => {
      const name = section.shown[index];
      const onclick = () => go({ [`sort.${slug}`]: this.order === name ? `-${name}` : name, at: slug }, { isStep: false, scrolls: false });
      header.replaceChildren(element("button", { type: "button", onclick }, header.textContent));
    });
    this.tools = element("div", { className: "tools" }, this.filter, suggestions, this.count, this.save);
    box.replaceChildren(this.tools, this.scroll, this.more);
  }

  suggestions() {
    const columns = this.section.shown.map((name) => this.section.column(name));
    const named = columns.filter((column) => column.kind === "text" && !column.isProse && column.values.length < 200);
    const values = named.flatMap((column) => this.answer.rows.map((row) => shown(row[column.name], column)));
    return [...new Set(values)].filter(Boolean).sort(collator.compare);
  }

  show(answer, address) {
    const [text, order] = ["filter", "sort"].map((kind) => address.get(`${kind}.${this.section.slug}`) ?? "");
    const ticks = this.section === runSection() && address.get("runs");
    if (answer === this.answer && text === this.text && order === this.order && ticks === this.ticks) return;
    if (answer !== this.answer) {
      this.limit = FIRST_ROWS;
      this.setups = this.section.shown.includes("setup") ? differences(this.section, answer.rows) : new Map();
    }
    Object.assign(this, { answer, text, order, ticks });
    if (this.filter.value !== text) this.filter.value = text;
    this.headers.forEach((header, index) => {
      const name = this.section.shown[index];
      header.ariaSort = order === name ? "ascending" : order === `-${name}` ? "descending" : null;
    });
    this.matching = sorted(this.section, filtered(this.section, answer.rows, text), order);
    this.fill();
  }

  fill() {
    const { section, matching, answer } = this;
    const rows = matching.length <= this.limit + 4 ? matching : matching.slice(0, this.limit);
    // A column that says nothing of the chosen rows is left out.
    const says = (name) => name === section.answer || answer.rows.some((row) => (name === "setup" ? this.setups.get(row) : name.startsWith("is_") ? row[name] : row[name] !== null));
    const choice = currentChoice();
    section.shown.forEach((name, index) =>
      Object.assign(this.headers[index], { hidden: !says(name), className: classOf(section, section.column(name), choice) }),
    );
    const columns = section.shown.filter((_, index) => !this.headers[index].hidden).map((name) => section.column(name));
    this.body.replaceChildren(
      ...rows.map((row) => element("tr", {}, ...columns.map((column) => tableCell(section, row, column, choice, this.setups.get(row))))),
    );
    // A table whose longest words do not fit across the paper is printed as a paragraph for each row.
    const longest = (index) => Math.max(0, ...[columns[index].heading, ...[...this.body.rows].map((line) => line.cells[index].textContent)].flatMap((text) => text.split(" ")).map((word) => textWidth(word)));
    this.scroll.classList.toggle("is-too-wide", columns.reduce((sum, column, index) => sum + Math.max(longest(index) * 1.1, column.isProse ? 120 : 0) + 6, 0) > PRINT_WIDTH);
    const published = matching.filter((row) => row.is_published).length;
    this.count.textContent = [
      rows.length < matching.length ? `Showing ${formats[0].format(rows.length)} of ` : "",
      counted(matching.length, "row"),
      this.text.trim() ? ` with “${this.text.trim()}”, out of ${formats[0].format(answer.rows.length)}` : "",
      published ? ` (${formats[0].format(published)} from published results)` : "",
      answer.leftOut ? `; ${formats[0].format(answer.leftOut)} more are not on this page.` : ".",
    ].join("");
    const rest = matching.length - rows.length;
    this.more.textContent = rest ? `Show ${Math.min(rest, MORE_ROWS)} more` : "Show fewer";
    this.more.onclick = () => {
      this.limit = rest ? rows.length + MORE_ROWS : FIRST_ROWS;
      this.fill();
    };
    this.more.hidden = matching.length <= FIRST_ROWS + 4;
    this.scroll.hidden = this.save.hidden = !matching.length;
    this.tools.hidden = !answer.rows.length;
  }
}
