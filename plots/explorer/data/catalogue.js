// The lists of a dataset's layers and results.

import { button, filterBox, make, swatch } from "../../viewer/data/dom.js";
import { grouped } from "../../viewer/data/words.js";

function entryList(title, entries, texts) {
  const named = entries.map((entry, i) => [entry, texts[i]]);
  const filter = filterBox(`Filter ${title}`, named);
  const heading = make("summary", {}, `${title} (${grouped(entries.length)})`);
  const open = matchMedia("(min-width: 901px)").matches;
  return make("details", { open }, heading, filter, make("div", { className: "entries" }, entries));
}

export function layerEntries(layers, open) {
  const entries = layers.map((layer) =>
    button(
      [swatch(layer.colour), make("span", {}, layer.name), make("small", {}, grouped(layer.links))],
      () => open(layer),
    ),
  );
  const names = layers.map(({ name }) => name);
  return entryList("Layers", entries, names);
}

export function resultEntries({ columns, rows }, open) {
  const results = rows.map((row) => Object.fromEntries(columns.map((name, i) => [name, row[i]])));
  // Results of the whole network come first, since each layer may have several of its own.
  results.sort((a, b) => Boolean(a.layer) - Boolean(b.layer));
  const entries = results.map((result) => {
    const title = result.layer ? `${result.name} of ${result.layer}` : result.name;
    const mark = result.stale
      ? make("small", { className: "warning" }, "stale")
      : make("small", {}, result.analysis);
    return button([make("span", {}, title), mark], () => open(result, title), { title });
  });
  const texts = entries.map((entry) => `${entry.title} ${entry.lastChild.textContent}`);
  return entryList("Results", entries, texts);
}
