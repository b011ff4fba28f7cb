// A table that sorts by any column, and shows its rows a page at a time.

import { button, make } from "./dom.js";
import { byName, grouped, written } from "./words.js";

const PAGE_ROWS = 200;

function compareCells(a, b) {
  // JSON has no infinities and no very long integers, so those lie among the numbers as text.
  const numeric = typeof a === "number" || typeof b === "number";
  if (numeric && !Number.isNaN(a - b)) return a - b;
  return byName(written(a), written(b));
}

/** `content(row, column)` may give an element to stand for a cell's value. */
export function sortableTable({ columns, rows }, content = () => null) {
  const missing = (value) => value === null || value === undefined;
  const align = columns.map((_, column) =>
    rows.some((row) => typeof row[column] === "number") ? "number" : "",
  );
  const body = make("tbody");
  const more = button("", () => showPage(), { className: "more" });
  let ordered = rows;

  function showPage() {
    for (const row of ordered.slice(body.rows.length, body.rows.length + PAGE_ROWS)) {
      const cells = align.map((className, column) =>
        make("td", { className }, content(row, column) ?? written(row[column])),
      );
      body.append(make("tr", {}, cells));
    }
    more.textContent = `Show more (${grouped(rows.length - body.rows.length)} left)`;
    more.hidden = body.rows.length === rows.length;
  }

  function sortBy(column) {
    const sign = heads[column].getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const head of heads) head.removeAttribute("aria-sort");
    heads[column].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    ordered = rows.toSorted(
      (a, b) =>
        missing(a[column]) - missing(b[column]) || sign * compareCells(a[column], b[column]),
    );
    body.replaceChildren();
    showPage();
  }

  const heads = columns.map((name, column) =>
    make(
      "th",
      { className: align[column], scope: "col" },
      button(name, () => sortBy(column)),
    ),
  );
  showPage();
  const table = make("table", {}, make("thead", {}, make("tr", {}, heads)), body);
  return make("div", { className: "scroll" }, table, more);
}
