"use strict";

const FIRST_ROWS = 8;
const collator = new Intl.Collator("en", { numeric: true });

function sortValue(cell) {
  const text = cell.textContent;
  if (text === "") return null;
  return cell.classList.contains("n") ? Number(cell.dataset.v ?? text.replaceAll(",", "")) : text;
}

// Unknown values come last in either direction.
function compare(one, other, sign) {
  if (one === null || other === null) return (one === null) - (other === null);
  return sign * (typeof one === "number" ? one - other : collator.compare(one, other));
}

function enliven(box) {
  const body = box.querySelector("tbody");
  const [filter, more, count] = ["input", ".more", ".count"].map((name) => box.querySelector(name));
  const rows = [...body.rows];
  const texts = new Map(
    rows.map((row) => {
      const text = [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase();
      return [row, `${text} ${text.replaceAll(",", "")}`];
    }),
  );
  let isOpen = rows.length <= FIRST_ROWS + 4;

  function show() {
    const words = filter.value.toLowerCase().split(/\s+/);
    let matching = 0;
    for (const row of rows) {
      const matches = words.every((word) => texts.get(row).includes(word));
      matching += matches;
      row.hidden = !matches || (!isOpen && matching > FIRST_ROWS);
    }
    const shown = isOpen ? matching : Math.min(matching, FIRST_ROWS);
    more.hidden = matching <= FIRST_ROWS || rows.length <= FIRST_ROWS + 4;
    more.textContent = isOpen ? "Show fewer" : `Show ${matching - FIRST_ROWS} more`;
    count.textContent = shown < rows.length ? `Showing ${shown} of ${rows.length} rows.` : "";
  }

  const headers = [...box.querySelectorAll("th")];
  headers.forEach((header, index) =>
    header.addEventListener("click", () => {
      const sign = header.getAttribute("aria-sort") === "ascending" ? -1 : 1;
      headers.forEach((each) => each.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
      rows.sort((one, other) => compare(sortValue(one.cells[index]), sortValue(other.cells[index]), sign));
      body.append(...rows);
      show();
    }),
  );
  filter.hidden = rows.length < 2;
  filter.addEventListener("input", show);
  more.addEventListener("click", () => {
    isOpen = !isOpen;
    show();
  });
  show();
}

document.querySelectorAll(".table").forEach(enliven);

// What a mark says to a screen reader is also its tooltip.
for (const mark of document.querySelectorAll(".role-mark [aria-label]")) {
  const title = document.createElementNS("http://www.w3.org/2000/svg", "title");
  title.textContent = mark.getAttribute("aria-label");
  mark.append(title);
}
