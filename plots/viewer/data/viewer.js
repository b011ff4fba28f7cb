// The viewer: a canvas, its controls, and the chosen node.

import { Camera } from "./camera.js";
import { scaleBar } from "./coast.js";
import { controls } from "./controls.js";
import { nodeDetails } from "./details.js";
import { button, make } from "./dom.js";
import { listen, ZOOM_STEP } from "./gestures.js";
import { Graph, isPlaced, otherEnd } from "./graph.js";
import { dress } from "./looks.js";
import { linksAt, linksTip, nodeAt, nodeTip } from "./picking.js";
import { inPlane, placeNodes, settle } from "./places.js";
import { Screen } from "./screen.js";
import { searchBox } from "./search.js";
import { counted, grouped } from "./words.js";

// Without positions most links cross the page, and more than these would hide everything.
const AT_FIRST = { links: 4000, linksForANode: 10 };
const HOVER_MILLISECONDS = 40;
const REACH = { mouse: 4, finger: 14 };
const ZOOM_FOR_ONE_PLACE = 60;
const HELP =
  "Drag or use the arrows to move. Scroll, pinch or press + and − to zoom. Click a node, or " +
  "press Enter for the one in the middle, to list its links.";

export class Viewer {
  #canvas = make("canvas", { tabIndex: 0, role: "application", "aria-label": `Network. ${HELP}` });
  #screen = new Screen(this.#canvas);
  #tip = make("div", { className: "tip", role: "tooltip", hidden: true });
  #bar = make("div", { className: "bar" });
  #legend = make("div", { className: "legend" });
  #controls = make("div", { className: "controls" });
  #status = make("span", { role: "status" });
  #details = make("section", { className: "details", "aria-label": "Chosen node", hidden: true });
  #settings = {
    nodeColour: "kind",
    nodeSize: "degree",
    linkColour: "layer",
    labels: "auto",
    share: 1,
  };
  #chosen = null;
  #hovering = 0;
  #homeCamera;
  #graph;
  #options;
  #view;
  #content;
  #extra;

  /**
   * Options: `settings` to start with; `showsUnlinked`, to draw nodes without links like the rest;
   * and `extra(node)`, which gives an element to add to a chosen node's details.
   */
  constructor(scene, options = {}) {
    this.#graph = new Graph(scene);
    const showsUnlinked = options.showsUnlinked || !this.#graph.links.length;
    this.#options = { ...options, showsUnlinked, home: scene.home };
    Object.assign(this.#settings, options.settings);
    if (showsUnlinked) {
      settle(
        this.#graph,
        this.#graph.nodes.filter((node) => !node.places.graph),
      );
    } else if (scene.views[0] === "graph") {
      const on = this.#graph.links.filter((link) => link.layer.on).length;
      const most = Math.min(AT_FIRST.links, AT_FIRST.linksForANode * this.#graph.nodes.length);
      this.#settings.share = Math.min(most / on, 1);
    }
    const zoomButtons = make(
      "div",
      { className: "zoom" },
      button("+", () => this.zoom(ZOOM_STEP), { "aria-label": "Zoom in" }),
      button("−", () => this.zoom(1 / ZOOM_STEP), { "aria-label": "Zoom out" }),
      button("Fit", () => this.fit()),
    );
    const search = searchBox(this.#graph, (node) => this.#goTo(node));
    const stage = make(
      "div",
      { className: "stage" },
      search,
      this.#canvas,
      zoomButtons,
      this.#bar,
      this.#tip,
    );
    const panel = make("aside", {}, this.#controls, this.#legend);
    const foot = make("p", { className: "quiet" }, this.#status, " ", HELP);
    this.element = make("div", { className: "viewer" }, stage, panel, foot, this.#details);
    listen(this.#canvas, this);
    this.#buildControls();
    this.setView(scene.views[0]);
    new ResizeObserver(() => this.#resize(stage.clientWidth, stage.clientHeight)).observe(stage);
  }

  /** Which part of the plane is on the screen. It is undefined until the viewer has a size. */
  camera;

  /** Switch between "map" and "graph". */
  setView(view) {
    this.#view = view;
    placeNodes(this.#graph, view);
    this.#refresh();
    if (this.camera) this.#goHome();
  }

  /** Add a scene's nodes and links. In the graph, new nodes gather round the chosen one. */
  add(scene) {
    settle(this.#graph, this.#graph.add(scene), this.#chosen);
    placeNodes(this.#graph, this.#view);
    this.#buildControls();
    this.#refresh();
    this.#goHome();
  }

  choose(node) {
    const hadFocus = this.#details.contains(document.activeElement);
    this.#chosen = node;
    this.#extra = node && this.#options.extra?.(node);
    this.#refresh();
    if (hadFocus) (this.#details.querySelector("h3") ?? this.#canvas).focus();
  }

  chooseMiddle() {
    const { camera } = this;
    this.choose(nodeAt(this.#content.nodes, camera, camera.width / 2, camera.height / 2, Infinity));
  }

  pan(dx, dy) {
    this.#move(this.camera.panned(dx, dy));
  }

  /** Zoom about a place: by default the chosen node, or else the middle. */
  zoom(factor, x, y) {
    const [camera, chosen] = [this.camera, this.#chosen];
    const about =
      chosen && camera.sees(chosen)
        ? [camera.x(chosen), camera.y(chosen)]
        : [camera.width / 2, camera.height / 2];
    this.#move(camera.zoomed(factor, x ?? about[0], y ?? about[1], chosen));
  }

  /** Show the chosen node with its neighbours, or else all nodes. */
  fit() {
    const { nodes, chosen, near } = this.#content;
    const points = chosen ? near : nodes;
    this.#move(this.camera.fitted(points, Math.max(this.camera.zoom, 4 * this.camera.whole)));
  }

  /** A tap chooses a node or describes a link. It never drops the chosen node. */
  tap(x, y, byFinger) {
    const node = this.#describe(x, y, byFinger ? REACH.finger : REACH.mouse);
    if (node) this.choose(node);
  }

  hover(x, y) {
    clearTimeout(this.#hovering);
    this.#hovering = setTimeout(() => this.#describe(x, y, REACH.mouse), HOVER_MILLISECONDS);
  }

  hideTip() {
    clearTimeout(this.#hovering);
    this.#tip.hidden = true;
  }

  #describe(x, y, reach) {
    const [camera, tip] = [this.camera, this.#tip];
    const { nodes, idle, links, chosen, chosenLinks, near, globe } = this.#content;
    const under = (some) => linksAt(some, camera, globe, x, y, reach);
    // What stands out comes first, so that a faint node cannot take a tap from a bold link.
    let node = nodeAt(chosen ? near : nodes, camera, x, y, reach);
    let found = node ? [] : under(chosenLinks);
    if (!node && !found.length) node = nodeAt([...nodes, ...idle], camera, x, y, reach);
    if (!node && !found.length) found = under(links);
    tip.textContent = node ? nodeTip(node) : linksTip(found, this.#settings.linkColour);
    tip.hidden = !tip.textContent;
    const below = y + 14 + tip.offsetHeight < camera.height;
    tip.style.left = `${Math.max(Math.min(x + 12, camera.width - tip.offsetWidth), 0)}px`;
    tip.style.top = `${below ? y + 14 : y - tip.offsetHeight - 8}px`;
    return node;
  }

  #goTo(node) {
    this.choose(node);
    if (this.#content.chosen) this.fit();
  }

  #goHome() {
    const { home } = this.#options;
    const corners = home?.map((corner) => inPlane(this.#graph, this.#view, corner));
    const camera = this.camera.fitted(corners ?? this.#content.nodes, ZOOM_FOR_ONE_PLACE);
    this.#homeCamera = new Camera({ ...camera, whole: camera.zoom });
    this.#move(this.#homeCamera);
  }

  #resize(width, height) {
    if (!width || !height) return;
    const untouched = !this.camera || this.camera === this.#homeCamera;
    this.camera = this.camera?.resized(width, height) ?? new Camera({ width, height });
    if (untouched) this.#goHome();
    else this.#move(this.camera);
  }

  #move(camera) {
    this.camera = camera;
    this.hideTip();
    this.#screen.show(camera, this.#content);
    const { width, words } = scaleBar(camera, this.#graph.geographic);
    this.#bar.hidden = this.#view !== "map";
    this.#bar.style.width = `${width}px`;
    this.#bar.textContent = words;
  }

  #buildControls() {
    this.#controls.replaceChildren(...controls(this.#graph, this.#settings, () => this.#refresh()));
  }

  #refresh() {
    const [graph, node] = [this.#graph, this.#chosen];
    const shown = graph.select(this.#settings.share);
    const active = (one) => one.degree || (!one.links.length && this.#options.showsUnlinked);
    const nodes = shown.nodes.filter(active);
    this.#legend.replaceChildren(...dress(graph, nodes, shown.links, this.#settings));
    const chosen = node && !Number.isNaN(node.x) ? node : null;
    const chosenLinks = chosen?.links.filter((link) => link.layer.on && isPlaced(link)) ?? [];
    const neighbours = chosenLinks.map((link) => otherEnd(link, chosen));
    neighbours.sort((a, b) => b.degree - a.degree);
    this.#content = {
      nodes,
      idle: shown.nodes.filter((one) => !active(one)),
      links: shown.links,
      chosen,
      chosenLinks,
      near: chosen ? [...new Set([chosen, ...neighbours])] : [],
      globe: this.#view === "map" && graph.geographic ? { middle: graph.middle } : null,
      labels: this.#settings.labels,
    };
    this.#status.textContent = summaryOf(graph, shown, nodes);
    this.#details.hidden = !node;
    const step = (next) => (next ? this.#goTo(next) : this.choose(null));
    this.#details.replaceChildren(...(node ? nodeDetails(node, step, this.#extra) : []));
    if (this.camera) this.#move(this.camera);
  }
}

/** What is drawn, and why the rest is not. */
function summaryOf(graph, { layers, links }, nodes) {
  const sum = (count) => layers.reduce((total, layer) => total + count(layer), 0);
  const unplaced = sum((layer) => layer.links.filter((link) => !isPlaced(link)).length);
  const reasons = [
    [sum((layer) => layer.links.length) - unplaced - links.length, "lighter"],
    [unplaced, "with an end that has no position"],
    [sum((layer) => layer.total - layer.links.length), "past the viewer's limit"],
  ].filter(([count]) => count);
  const left = reasons.map(([count, why]) => `${grouped(count)} ${why}`).join(", ");
  const where = `${grouped(layers.length)} of ${counted(graph.layers.size, "layer")}`;
  const drawn = `${counted(nodes.length, "node")} and ${counted(links.length, "link")} in ${where}.`;
  return left ? `${drawn} Links not drawn: ${left}.` : drawn;
}
