// How each node and link looks, under the user's choices.

import { make, theme } from "./dom.js";
import { cellOf, columnsOf } from "./graph.js";
import { amountScale, groupScale, legendEntry, legendOf, signScale, sizeScale } from "./scales.js";

export const INK = "#1d2430";
const SHAPE_SIGNS = "●■▲◆";

// A choice is one of these words, or a column's name after a colon.
const asChoice = (name) => [`:${name}`, name];
export const lookName = (choice) => choice.replace(/^:/, "");

export function lookChoices(graph) {
  const [ofNodes, ofLinks] = [columnsOf(graph.nodes), columnsOf(graph.links)];
  const amounts = [...ofNodes.keys()].filter((name) => ofNodes.get(name));
  const signed = ofLinks.has("sign") || graph.links.some((link) => link.weight < 0);
  ofLinks.delete("sign");
  return {
    nodeColour: ["kind", "degree", ...[...ofNodes.keys()].map(asChoice)],
    nodeSize: ["degree", ["same", "all the same"], ...amounts.map(asChoice)],
    linkColour: ["layer", ...(signed ? ["sign"] : []), ...[...ofLinks.keys()].map(asChoice)],
  };
}

function reader(choice) {
  if (choice === "degree") return (node) => node.degree;
  if (choice === "sign") return (link) => cellOf(link, "sign") ?? link.weight;
  if (choice === ":weight") return (item) => item.weight ?? cellOf(item, "weight");
  return (item) => cellOf(item, lookName(choice));
}

/** Scales span the layers that are off too, so that switching one changes no other's colours. */
function colouring(items, choice, what) {
  const [read, name] = [reader(choice), lookName(choice)];
  const title = `${what}: ${name}`;
  const values = items.map(read);
  const numeric = values.every((value) => typeof value !== "string");
  const scale =
    choice === "sign" && numeric
      ? signScale(title)
      : numeric
        ? amountScale(name, values, title)
        : groupScale(values, title);
  items.forEach((item, i) => {
    item.colour = scale.colour(values[i]);
    item.depth = scale.depth(values[i]);
  });
  return scale.legend;
}

function kindLegend(graph, colourOf) {
  const entries = graph.kinds.map((kind, number) => {
    const sign = make("i", {}, SHAPE_SIGNS[number % SHAPE_SIGNS.length]);
    sign.style.color = colourOf(number);
    return legendEntry(sign, kind);
  });
  return legendOf("Kind", entries);
}

/**
 * Set the colour, size and shape of every node and link, and give the legends. `nodes` and `links`
 * are those on show: sizes span the first, and the second are sorted into the order of painting.
 */
export function dress(graph, nodes, links, { nodeColour, nodeSize, linkColour }) {
  const legends = [];
  const byKind = nodeColour === "kind";
  const kindColour = (number) =>
    byKind && number ? theme.groups[1 + ((number - 1) % (theme.groups.length - 1))] : INK;
  for (const node of graph.nodes) {
    const number = graph.kinds.indexOf(node.kind);
    node.shape = number % SHAPE_SIGNS.length;
    node.colour = kindColour(number);
  }
  if (graph.kinds.length > 1) legends.push(kindLegend(graph, kindColour));
  if (!byKind) legends.push(colouring(graph.nodes, nodeColour, "Node colour"));

  const largest = Math.min(Math.max(170 / Math.sqrt(nodes.length), 5), 10);
  const read = reader(nodeSize);
  const sizes = sizeScale(nodes.map(read), largest, `Node size: ${lookName(nodeSize)}`);
  const varied = nodeSize !== "same" && nodes.some((node) => read(node) !== read(nodes[0]));
  for (const node of graph.nodes) {
    node.radius = varied ? Math.min(sizes.radius(read(node)), largest) : largest / 2;
  }
  if (varied) legends.push(sizes.legend);

  if (linkColour === "layer") {
    for (const link of graph.links) link.colour = link.layer.colour;
  } else {
    legends.push(colouring(graph.links, linkColour, "Link colour"));
    links.sort((a, b) => a.depth - b.depth);
  }
  return legends;
}
