// The page follows its address: the choice, each table's filter and order, and the run that is shown.

// Of A4 and Letter inside their margins, in pixels.
const PRINT_WIDTH = 680;
const views = [];
const chooser = document.querySelector(".chooser");
let workloads = [];
let models = new Set();
let isPrinting = false;

// `#scaling` is a plain anchor, as the page has them without scripts.
const address = () => new URLSearchParams(location.hash.includes("=") ? location.hash.slice(1) : `at=${location.hash.slice(1)}`);
const currentChoice = () =>
  Object.fromEntries([...address()].filter(([name]) => Object.hasOwn(CHOICE, name)).map(([name, value]) => [name, name === "model" ? knownModel(value) : value]));
// `Qwen/Qwen2.5-14B` is `qwen2.5-14b`, if the page has that.
const knownModel = (typed) => [typed, typed.toLowerCase().split("/").at(-1).replace(/^(meta-)?llama-(?=\d(\.\d)?-)/, "llama")].find((name) => models.has(name)) ?? typed;
const runSection = () => DATA.sections.find((section) => section.chart?.kind === "run");
// Every filter, order and tick, each with no value.
const nothingSet = () => Object.fromEntries([...address().keys()].filter((name) => name !== "at").map((name) => [name, ""]));
const OTHER_MODEL = "(other)";

function addressWith(changes) {
  const next = address();
  for (const [name, value] of Object.entries(changes)) {
    if (value) next.set(name, value);
    else next.delete(name);
  }
  return `#${next}`;
}

function go(changes, { isStep = true, scrolls = true } = {}) {
  history[isStep ? "pushState" : "replaceState"](null, "", addressWith(changes));
  show();
  if (changes.at && scrolls) scrollToPlace();
}

function follow(anchor, wanted, { isFresh = false } = {}) {
  anchor.addEventListener("click", (event) => {
    const changes = { ...(isFresh && nothingSet()), ...wanted };
    if (event.ctrlKey || event.metaKey || event.shiftKey) return void (anchor.href = addressWith(changes));
    event.preventDefault();
    go(changes);
  });
  return anchor;
}

const link = (text, changes) => follow(element("a", { href: addressWith(changes) }, text), changes);
const scrollToPlace = () => document.getElementById(address().get("at"))?.scrollIntoView();

// The command is shown short, and copied with the path of the program and of the warehouse.
function copyButton(commandsOf) {
  const button = element("button", { type: "button", className: "copy" }, "Copy");
  button.onclick = async () => {
    const text = commandsOf().map((command) => DATA.program + command.slice("tunehouse".length)).join("\n");
    // A page that is served without TLS has no `navigator.clipboard`.
    const viaSelection = () => {
      const field = document.body.appendChild(element("textarea", { value: text, style: "position: fixed; opacity: 0" }));
      field.select();
      const isCopied = document.execCommand("copy");
      field.remove();
      return isCopied;
    };
    const isCopied = await (navigator.clipboard?.writeText(text).then(() => true, viaSelection) ?? viaSelection());
    button.textContent = isCopied ? "Copied" : "Not copied";
    setTimeout(() => (button.textContent = "Copy"), 1500);
  };
  return button;
}

const briefly = (command) => shortened(command.replace(` ${DATA.warehouse}`, ""), 400);
const commandBox = (commands) =>
  element("p", { className: "command" }, element("code", {}, briefly(commands[0])), copyButton(() => commands));

const chosenText = (name, value) => (name === "seq_len" && /^\d+$/.test(value) ? formats[0].format(value) : value);

function showChooser(choice) {
  for (const select of chooser.querySelectorAll("select[name]")) {
    const name = select.name;
    const others = Object.keys(choice).filter((other) => other !== name);
    const valuesOf = (some) => new Set(some.filter((each) => name in each).map((each) => each[name]));
    const fitting = valuesOf(workloads.filter((each) => others.every((other) => each[other] === choice[other])));
    const values = [...valuesOf([...workloads, choice])].sort((a, b) => (a === UNKNOWN) - (b === UNKNOWN) || collator.compare(a, b));
    const options = (test) => values.filter(test).map((value) => element("option", { value }, chosenText(name, value)));
    const rest = options((value) => !fitting.has(value));
    const kindOf = (value) => (name !== "model" || DATA.rated.has(value) ? "" : DATA.predicted.has(value) ? "Never run: predicted" : "No run with a speed");
    const [first, ...later] = ["", "Never run: predicted", "No run with a speed"].map((label) => [label, options((value) => fitting.has(value) && kindOf(value) === label)]);
    const groups = [...later, ["Nothing with the rest of the choice", rest]].filter(([, some]) => some.length);
    select.replaceChildren(select.options[0], ...first[1], ...groups.map(([label, some]) => element("optgroup", { label }, ...some)));
    if (name === "model") select.append(element("option", { value: OTHER_MODEL }, "Another model…"));
    select.value = choice[name] ?? "";
    select.classList.toggle("set", name in choice);
  }
  const parts = Object.keys(CHOICE).filter((name) => name in choice).map((name) => `${CHOICE[name]} ${chosenText(name, choice[name])}`);
  chooser.querySelector(".clear").disabled = !Object.keys(nothingSet()).length;
  chooser.querySelector(".chosen").textContent = parts.length ? `Charts and tables: ${parts.join(", ")}.` : "Charts and tables: everything.";
  document.body.classList.toggle("has-choice", parts.length > 0);
}

// The part of the choice without which there are rows, or else what the section needs.
function whyEmpty(section, choice) {
  const names = Object.keys(choice).filter((name) => name in section.narrows || name === section.again);
  const told = (some) => some.map((name) => `${CHOICE[name]} ${chosenText(name, choice[name])}`).join(", ");
  const without = (name) => section.answerTo(Object.fromEntries(Object.entries(choice).filter(([other]) => other !== name))).rows.length;
  const culprit = names.filter((name) => name !== "model").reverse().find(without);
  if (section.query === "recommend") return `This page has no option for ${told(names)}. This command works them out:`;
  if (culprit) return `Nothing for ${told([culprit])}; without that there ${without(culprit) === 1 ? "is" : "are"} ${counted(without(culprit), "row")}.`;
  return `Nothing for ${told(names)}. ${section.needs.replaceAll("`", "")}`.trim();
}

function gapText(section, { rows, leftOut, ignored, isNarrowed }, choice) {
  const names = (some) => new Intl.ListFormat("en").format(some.map((name) => CHOICE[name]));
  const askable = ignored.filter((name) => section.commands.some(([, takes]) => takes.includes(name)) && choice[name] !== UNKNOWN);
  return [
    leftOut && `This page is too small for all of this section: it ${rows.length ? `has ${formats[0].format(rows.length)}` : "has none"} of the ` +
      `${counted(rows.length + leftOut, "row")}${isNarrowed ? " of this choice" : ""}. The command below gives them all, and so does ${section.slug}.csv.`,
    !rows.length && !leftOut && whyEmpty(section, choice),
    rows.length && ignored.length && `Not narrowed by ${names(ignored)}.`,
    rows.length && askable.length && `The command below is narrowed by ${names(askable)}.`,
  ].filter(Boolean).join(" ");
}

class View {
  constructor(section) {
    this.section = section;
    this.card = document.getElementById(section.slug);
    this.table = new Table(section, this.card.querySelector(".table"));
    this.figure = this.card.querySelector("figure");
    this.gap = this.card.querySelector(".gap");
    this.card.querySelector(".how").before(element("p", { className: "command" }, (this.code = element("code")), copyButton(() => this.commands)));
    this.card.querySelector(".how summary").textContent = "Commands and SQL";
  }

  show(choice, width) {
    const { section, figure } = this;
    const chosen = JSON.stringify(choice);
    if (chosen !== this.chosen) {
      this.chosen = chosen;
      this.answer = section.answerTo(choice);
      this.commands = section.commandsFor(choice);
      this.code.textContent = briefly(this.commands[0]) + (this.commands.length > 1 ? ` # and ${this.commands.length - 1} more` : "");
      this.card.querySelector("pre.commands").textContent = this.commands.join("\n");
      this.gap.textContent = gapText(section, this.answer, choice);
      this.card.classList.toggle("is-narrowed", this.answer.isNarrowed);
      this.card.classList.toggle("has-none", !this.answer.rows.length && !this.answer.leftOut && section.query !== "recommend");
    }
    this.table.show(this.answer, address());
    const drawing = JSON.stringify([chosen, section.chart?.kind === "run" && [address().get("run"), address().get("runs")]]);
    if (!section.chart || (drawing === this.drawing && width === this.width)) return;
    figure.redraw = (more) => drawFigure(figure, section, this.answer.rows, width, more);
    figure.redraw(drawing === this.drawing ? figure.more : 0);
    Object.assign(this, { drawing, width });
  }
}

function show() {
  const choice = currentChoice();
  const width = isPrinting ? PRINT_WIDTH : document.querySelector("section.card h2")?.clientWidth;
  // The section that the reader is at stays where it is, however those above it change.
  const held = scrollY > 0 && views.map((view) => view.card).find((card) => card.getBoundingClientRect().bottom > chooser.offsetHeight + 60);
  const before = held && held.getBoundingClientRect().top;
  showChooser(choice);
  for (const view of views) view.show(choice, width);
  if (held && before < innerHeight / 2 && !isPrinting) {
    const { top, height } = held.getBoundingClientRect();
    scrollBy(0, top - (before + height > chooser.offsetHeight + 60 ? before : chooser.offsetHeight));
  }
  drawSoon();
}

// A model that was never run has its answer among the recommendations. On a phone, the findings stand in the way of any.
function choose(name, value) {
  go({ [name]: value, run: "" });
  const answering = views.filter((view) => view.section.chart && view.answer.rows.length && view.answer.isNarrowed);
  const isNew = name === "model" && value && !DATA.rated.has(knownModel(value)) && !answering.some((view) => view.section.query !== "recommend");
  const first = (isNew && views.find((view) => view.section.query === "recommend")) || (value && innerWidth <= 760 && answering[0]);
  if (first && (isNew || first.card.getBoundingClientRect().top > innerHeight / 2)) go({ at: first.section.slug }, { isStep: false });
}

function setPrinting(value) {
  if (value === isPrinting) return;
  isPrinting = value;
  show();
  if (value) drawWaiting(Infinity);
}

async function unpacked(id) {
  const text = atob(document.getElementById(id).textContent);
  const bytes = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) bytes[index] = text.charCodeAt(index);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

async function start() {
  DATA = JSON.parse(await unpacked("_rows"));
  // A user's name may be `constructor`.
  for (const name of ["runs", "details", "settings", "phrases", "headings"]) DATA[name] = new Map(Object.entries(DATA[name]));
  DATA.sections = DATA.sections.map((section) => new Section(section));
  workloads = workloadsOf(DATA.sections);
  models = new Set(workloads.map((each) => each.model));
  DATA.rated = new Set(DATA.rated);
  DATA.predicted = new Set(DATA.sections.filter((section) => section.query === "recommend").flatMap((section) => section.askedFor));
  views.push(...DATA.sections.map((section) => new View(section)));
  views.sort((one, other) => one.card.offsetTop - other.card.offsetTop);

  for (const anchor of document.querySelectorAll("a[href^='#']")) {
    const choice = anchor.dataset.choice && JSON.parse(anchor.dataset.choice);
    const at = choice?.run && runSection() ? runSection().slug : anchor.hash.slice(1);
    follow(anchor, { ...choice, at }, { isFresh: Boolean(choice) });
  }
  for (const box of document.querySelectorAll("p[data-command]")) box.replaceWith(commandBox([box.dataset.command]));
  const typed = chooser.querySelector("input");
  chooser.onchange = ({ target }) => {
    typed.hidden = target.value !== OTHER_MODEL;
    if (!typed.hidden) return typed.focus();
    if (target.matches(".jump")) return go({ at: target.value }), (target.value = "");
    choose(target === typed ? "model" : target.name, target.value.trim());
  };
  chooser.onsubmit = (event) => event.preventDefault();
  chooser.querySelector(".clear").onclick = () => go(nothingSet());
  chooser.hidden = !workloads.some((each) => Object.keys(each).length);
  document.body.classList.add("has-script");
  addEventListener("hashchange", show);
  let resizing;
  addEventListener("resize", () => {
    clearTimeout(resizing);
    resizing = setTimeout(() => innerWidth > 200 && show(), 300);
  });
  addEventListener("beforeprint", () => setPrinting(true));
  addEventListener("afterprint", () => setPrinting(false));
  matchMedia("print").onchange = ({ matches }) => setPrinting(matches);
  show();
  scrollToPlace();
  if (views.some((view) => view.section.chart)) {
    document.head.append(element("script", { textContent: await unpacked("_runtime") }));
  }
  drawSoon();
}

start();
