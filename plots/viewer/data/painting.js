// Links and nodes, painted in short steps so that the page never waits for them.

import { paintLand } from "./coast.js";
import { theme } from "./dom.js";

const PIXELS_IN_A_STEP = 50_000;
const PIXELS_IN_A_MARK = 100;
/** Up to this many links are drawn bold, side by side where they share a pair, and with arrows. */
const MOST_BOLD_LINKS = 400;
const WIDEST_BUNDLE = 10;

/** A link's segments on the screen. One that crosses the map's edge comes back at the other. */
export function segmentsOf({ source, target }, camera, globe) {
  const [ax, ay, bx, by] = [camera.x(source), camera.y(source), camera.x(target), camera.y(target)];
  if (!globe || Math.abs(target.x - source.x) <= 180) return [[ax, ay, bx, by]];
  const shift = Math.sign(bx - ax) * 360 * camera.zoom;
  return [
    [ax, ay, bx - shift, by],
    [ax + shift, ay, bx, by],
  ];
}

/** About how many pixels of a segment are on the screen. */
function inkOf([ax, ay, bx, by], { width, height }) {
  const across = Math.min(Math.max(ax, bx), width) - Math.max(Math.min(ax, bx), 0);
  const down = Math.min(Math.max(ay, by), height) - Math.max(Math.min(ay, by), 0);
  return across < 0 || down < 0 ? 0 : Math.max(across, down, 1);
}

function strokeThrough(pen, ...points) {
  pen.beginPath();
  for (let i = 0; i < points.length; i += 2) pen.lineTo(points[i], points[i + 1]);
  pen.stroke();
}

/** Lines grow fainter as they cover more of the screen. */
function* paintThinLinks(pen, camera, links, globe, strength) {
  const stride = Math.ceil(links.length / 2000);
  let ink = 0;
  for (let i = 0; i < links.length; i += stride) {
    for (const segment of segmentsOf(links[i], camera, globe))
      ink += stride * inkOf(segment, camera);
  }
  const cover = ink / camera.width / camera.height / devicePixelRatio;
  pen.globalAlpha = strength * Math.min(Math.max(0.3 / Math.sqrt(cover), 0.06), 0.9);
  // Lines of at most one device pixel take the canvas's fast path.
  pen.lineWidth = 0.99 / devicePixelRatio;
  let [colour, spent] = ["", 0];
  for (const link of links) {
    for (const segment of segmentsOf(link, camera, globe)) {
      const pixels = inkOf(segment, camera);
      spent += pixels ? pixels * devicePixelRatio + PIXELS_IN_A_MARK : 10;
      if (!pixels) continue;
      if (link.colour !== colour) pen.strokeStyle = colour = link.colour;
      strokeThrough(pen, ...segment);
    }
    if (spent > PIXELS_IN_A_STEP) {
      spent = 0;
      yield;
    }
  }
}

function* paintBoldLinks(pen, camera, links, globe) {
  const bundles = Map.groupBy(links, ({ source, target }) =>
    [source, target]
      .map(({ x, y }) => `${x},${y}`)
      .sort()
      .join(),
  );
  Object.assign(pen, { globalAlpha: 0.85, lineWidth: 1.4 });
  for (const bundle of bundles.values()) {
    const gap = Math.min(2.2, WIDEST_BUNDLE / bundle.length);
    bundle.forEach((link, place) => {
      const side = link.source === bundle[0].source ? 1 : -1;
      const offset = side * gap * (place - (bundle.length - 1) / 2);
      pen.strokeStyle = link.colour;
      for (const [ax, ay, bx, by] of segmentsOf(link, camera, globe)) {
        const length = Math.hypot(bx - ax, by - ay) || 1;
        const [ux, uy] = [(bx - ax) / length, (by - ay) / length];
        const at = (along, aside) => [ax + ux * along - uy * aside, ay + uy * along + ux * aside];
        strokeThrough(
          pen,
          ...at(0, 0),
          ...at(length / 4, offset),
          ...at(0.75 * length, offset),
          bx,
          by,
        );
        if (!link.layer.directed || length < 30) continue;
        const tip = 0.65 * length;
        strokeThrough(
          pen,
          ...at(tip - 6, offset - 3),
          ...at(tip, offset),
          ...at(tip - 6, offset + 3),
        );
      }
    });
    yield;
  }
}

function paintLinks(pen, camera, links, globe) {
  return links.length <= MOST_BOLD_LINKS
    ? paintBoldLinks(pen, camera, links, globe)
    : paintThinLinks(pen, camera, links, globe, 1);
}

/** Trace a circle, a square, a triangle or a diamond. */
function traceNode(pen, x, y, radius, shape) {
  pen.beginPath();
  if (!shape) pen.arc(x, y, radius, 0, 2 * Math.PI);
  const [corners, start] = [[0], [4, 0.125], [3, -0.25], [4, 0]][shape];
  for (let corner = 0; corner < corners; corner++) {
    const angle = 2 * Math.PI * (start + corner / corners);
    pen.lineTo(x + 1.3 * radius * Math.cos(angle), y + 1.3 * radius * Math.sin(angle));
  }
  pen.closePath();
}

/** The best-linked nodes come last. All grow somewhat as the view closes in. */
function* paintNodes(pen, camera, nodes, alpha, colour) {
  const growth = Math.min(Math.max(0.4 * Math.log2(camera.zoom / camera.whole), 0), 2);
  Object.assign(pen, { globalAlpha: alpha, strokeStyle: "#fff", lineWidth: 0.7 });
  for (let i = nodes.length - 1; i >= 0; i--) {
    const node = nodes[i];
    if (camera.sees(node)) {
      const radius = node.radius + growth;
      pen.fillStyle = colour ?? node.colour;
      traceNode(pen, camera.x(node), camera.y(node), radius, node.shape);
      pen.fill();
      if (radius > 2.5) pen.stroke();
    }
    if (i % 300 === 0) yield;
  }
}

/** With a chosen node, its links and neighbours stand out from the faint rest. */
export function* paintPicture(pen, camera, content) {
  const { nodes, idle, links, chosen, chosenLinks, near, globe } = content;
  pen.fillStyle = "#fff";
  pen.fillRect(0, 0, camera.width, camera.height);
  if (globe) {
    pen.beginPath();
    pen.rect(camera.x({ x: globe.middle - 181 }), 0, 362 * camera.zoom, camera.height);
    pen.clip();
    yield* paintLand(pen, camera);
  }
  yield* paintNodes(pen, camera, idle, 0.6, theme.pale);
  if (!chosen) {
    yield* paintLinks(pen, camera, links, globe);
    yield* paintNodes(pen, camera, nodes, 0.9);
    return;
  }
  yield* paintThinLinks(pen, camera, links, globe, 0.3);
  yield* paintNodes(pen, camera, nodes, 0.25);
  yield* paintLinks(pen, camera, chosenLinks, globe);
  yield* paintNodes(pen, camera, near, 1);
}
