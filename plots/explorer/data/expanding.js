// Adding a node's neighbours in chosen layers.

import { button, make } from "../../viewer/data/dom.js";
import { counted, grouped } from "../../viewer/data/words.js";
import { call } from "./client.js";

// Links that a model drew are not the network's, so they are not ticked at first.
const MODEL_TYPES = ["NULL_LINK", "PREDICTED"];

export function expander(node, add) {
  const note = make("span", { className: "quiet", role: "status" });
  const list = make("div", { className: "choices" });
  const complain = (error) => note.replaceChildren(error.message);
  let offered = [];

  async function expand() {
    const layers = offered.filter(({ box }) => box.checked).map(({ key }) => key);
    const { scene, links, cut } = await call("neighbours", { node: node.key, layers });
    if (scene) add(scene);
    note.textContent = cut
      ? `Cut to the heaviest ${counted(links, "link")}.`
      : `${counted(links, "link")}.`;
    go.focus();
  }

  const go = button("Expand", () => expand().catch(complain), {
    className: "primary",
    disabled: true,
  });
  const switchAll = button("All or none", () => {
    const on = !offered.every(({ box }) => box.checked);
    for (const { box } of offered) box.checked = on;
  });
  call("node_layers", { node: node.key })
    .then((layers) => {
      offered = layers.map(({ name, key, links }) => {
        const box = make("input", { type: "checkbox", checked: !MODEL_TYPES.includes(key[0]) });
        list.append(make("label", {}, box, `${name} `, make("small", {}, grouped(links))));
        return { key, box };
      });
      go.disabled = !layers.length;
    })
    .catch(complain);
  const bar = make("div", { className: "toolbar" }, go, switchAll, note);
  return make("fieldset", {}, make("legend", {}, "Neighbours in the database"), list, bar);
}
