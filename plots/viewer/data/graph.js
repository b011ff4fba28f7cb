// The nodes and links on show, gathered from one or more of Python's scenes.

/** A node's or a link's value in a column, or null. */
export function cellOf(item, column) {
  return item.columns.get(column)?.[item.row] ?? null;
}

/** Whether each column of these items holds amounts, by name. Any text makes it a grouping. */
export function columnsOf(items) {
  const numeric = new Map();
  for (const columns of new Set(items.map((item) => item.columns))) {
    for (const [name, values] of columns) {
      const amounts = typeof values.find((value) => value !== null) === "number";
      numeric.set(name, amounts && (numeric.get(name) ?? true));
    }
  }
  return numeric;
}

export function otherEnd(link, node) {
  return link.source === node ? link.target : link.source;
}

export class Graph {
  nodes = [];
  links = [];
  kinds = [];
  layers = new Map();
  #byKey = new Map();

  constructor(scene) {
    this.geographic = scene.geographic;
    this.middle = scene.middle;
    this.add(scene);
  }

  /** Add what a scene has that is new, and give the new nodes. */
  add(scene) {
    const known = this.nodes.length;
    const byKind = new Map(scene.kinds.map((kind) => [kind.name, this.#addNodes(kind)]));
    for (const layer of scene.layers) {
      this.#addLinks(layer, byKind.get(layer.sourceKind), byKind.get(layer.targetKind));
    }
    return this.nodes.slice(known);
  }

  #addNodes(kind) {
    if (!this.kinds.includes(kind.name)) this.kinds.push(kind.name);
    const columns = new Map(kind.columns);
    return kind.id.map((id, row) => {
      const key = kind.keys?.[row];
      if (this.#byKey.has(`node ${key}`)) return this.#byKey.get(`node ${key}`);
      const node = { key, id, caption: kind.caption[row], kind: kind.name, columns, row };
      node.name = String(cellOf(node, kind.nameColumn) ?? "");
      node.places = {};
      for (const [view, [x, y]] of Object.entries(kind.places)) {
        if (x[row] !== null && y[row] !== null) node.places[view] = [x[row], y[row]];
      }
      Object.assign(node, { x: Number.NaN, y: Number.NaN, degree: 0, links: [] });
      if (key) this.#byKey.set(`node ${key}`, node);
      this.nodes.push(node);
      return node;
    });
  }

  #addLinks(given, sources, targets) {
    const { name, colour, directed, on } = given;
    if (!this.layers.has(name)) {
      const between = given.sourceKind !== given.targetKind;
      this.layers.set(name, { name, colour, directed, between, links: [], total: 0, on });
    }
    const layer = this.layers.get(name);
    const columns = new Map(given.columns);
    layer.total += given.total - given.source.length;
    given.source.forEach((start, row) => {
      const key = given.keys?.[row];
      if (this.#byKey.has(`link ${key}`)) return;
      const link = {
        layer,
        source: sources[start],
        target: targets[given.target[row]],
        columns,
        row,
      };
      link.weight = cellOf(link, "weight") ?? 1;
      if (key) this.#byKey.set(`link ${key}`, link);
      for (const end of new Set([link.source, link.target])) end.links.push(link);
      layer.links.push(link);
      layer.total++;
      this.links.push(link);
    });
    layer.links.sort((a, b) => b.weight - a.weight);
    layer.weighted = layer.links[0].weight > layer.links.at(-1).weight;
  }

  /**
   * The links of the layers that are on, and the nodes by falling degree in those layers. Of each
   * layer only the heaviest `share` is given, with all that tie with them.
   */
  select(share) {
    for (const node of this.nodes) node.degree = 0;
    const layers = [...this.layers.values()].filter((layer) => layer.on);
    // Small layers lie on large ones, and those that join two kinds beneath all.
    layers.sort((a, b) => b.between - a.between || b.links.length - a.links.length);
    const links = layers.flatMap((layer) => {
      for (const link of layer.links) {
        link.source.degree++;
        link.target.degree++;
      }
      const least = layer.links[Math.ceil(share * layer.links.length) - 1].weight;
      return layer.links.filter((link) => link.weight >= least && isPlaced(link)).reverse();
    });
    const nodes = this.nodes.filter((node) => !Number.isNaN(node.x));
    return { layers, links, nodes: nodes.sort((a, b) => b.degree - a.degree) };
  }
}

export function isPlaced(link) {
  return !Number.isNaN(link.source.x + link.target.x);
}
