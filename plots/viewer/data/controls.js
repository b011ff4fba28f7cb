// The panel that chooses looks and layers. It changes `settings` and the layers, then calls back.

import { button, chooser, filterBox, make, swatch } from "./dom.js";
import { lookChoices } from "./looks.js";
import { grouped } from "./words.js";

const LABEL_CHOICES = [["auto", "by zoom"], "names", "ids", "none"];

function shareSlider(settings, changed) {
  const output = make("output");
  const slider = make("input", { type: "range", min: -2, max: 0, step: 0.05 });
  slider.value = Math.log10(settings.share);
  slider.oninput = () => {
    settings.share = 10 ** slider.value;
    output.textContent = `${Math.round(100 * settings.share)}%`;
  };
  slider.onchange = changed;
  slider.oninput();
  const words = make("span", {}, "Heaviest ", output, " of weighted links");
  return make("label", { className: "share" }, words, slider);
}

function layerList(layers, changed) {
  const rows = layers.map((layer) => {
    const box = make("input", { type: "checkbox", checked: layer.on });
    box.onchange = () => {
      layer.on = box.checked;
      changed();
    };
    const parts = [
      swatch(layer.colour),
      make("span", {}, layer.name),
      make("small", {}, grouped(layer.total)),
    ];
    return { layer, box, row: make("label", { title: layer.name }, box, parts) };
  });
  const switchAll = (on) => {
    for (const { layer, box, row } of rows)
      layer.on = box.checked = on && (layer.on || !row.hidden);
    changed();
  };
  const named = rows.map(({ layer, row }) => [row, layer.name]);
  const filter = filterBox("Filter layers", named);
  const head = make(
    "div",
    { className: "row" },
    filter.hidden ? make("b", {}, "Layers") : filter,
    button("All", () => switchAll(true)),
    button("None", () => switchAll(false)),
  );
  return [
    head,
    make(
      "div",
      { className: "layers" },
      rows.map(({ row }) => row),
    ),
  ];
}

export function controls(graph, settings, changed) {
  const choices = { ...lookChoices(graph), labels: LABEL_CHOICES };
  const titles = {
    nodeColour: "Node colour",
    nodeSize: "Node size",
    linkColour: "Link colour",
    labels: "Labels",
  };
  const fields = Object.entries(titles).map(([key, title]) =>
    chooser(title, choices[key], settings[key], (value) => {
      settings[key] = value;
      changed();
    }),
  );
  const layers = [...graph.layers.values()];
  if (layers.some((layer) => layer.weighted)) fields.push(shareSlider(settings, changed));
  return layers.length ? [...fields, ...layerList(layers, changed)] : fields;
}
