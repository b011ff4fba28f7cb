// The names of nodes, and the ring round the chosen one.

import { INK } from "./looks.js";
import { shortened } from "./words.js";

const PIXELS_FOR_A_LABEL = 14_000;
const LINE_HEIGHT = 15;
const ZOOM_FOR_NAMES = 2;

export function fullName(node) {
  const same = !node.name || node.name === node.caption;
  return same ? node.caption : `${node.caption} ${node.name}`;
}

/** Name the chosen node, its neighbours, then the best-linked, wherever a label has room. */
export function paintLabels(pen, camera, { nodes, chosen, near, labels }) {
  if (chosen) {
    Object.assign(pen, { strokeStyle: INK, lineWidth: 2 });
    pen.beginPath();
    pen.arc(camera.x(chosen), camera.y(chosen), chosen.radius + 6, 0, 2 * Math.PI);
    pen.stroke();
  }
  if (labels === "none") return;
  const close = camera.zoom >= ZOOM_FOR_NAMES * camera.whole || chosen || nodes.length <= 12;
  const named = labels === "names" || (labels === "auto" && close);
  const most = (camera.width * camera.height) / PIXELS_FOR_A_LABEL;
  const [taken, tried] = [[], new Set()];
  Object.assign(pen, { strokeStyle: "#ffffffe6", lineWidth: 3, lineJoin: "round" });
  pen.textBaseline = "middle";
  for (const group of [near, nodes]) {
    for (const node of group) {
      if (taken.length >= most || tried.size >= 4 * most) return;
      if (!camera.sees(node) || tried.has(node)) continue;
      tried.add(node);
      const text = shortened(named ? fullName(node) : node.caption, node === chosen ? 48 : 26);
      pen.font = `${node === chosen ? "600 13px" : "11px"} system-ui, sans-serif`;
      const width = pen.measureText(text).width;
      const [x, y] = [camera.x(node), camera.y(node)];
      const gap = node.radius + (node === chosen ? 10 : 4);
      const clear = (left) =>
        left >= 0 &&
        left + width <= camera.width &&
        taken.every(
          (box) =>
            left > box.right || left + width < box.left || Math.abs(y - box.y) >= LINE_HEIGHT,
        );
      const fallback = node === chosen ? Math.max(camera.width - width, 0) / 2 : undefined;
      const beside = [x + gap, x - gap - width].find(clear);
      const left = beside ?? fallback;
      if (left === undefined) continue;
      const base = beside === undefined ? y - gap - 6 : y;
      pen.fillStyle = chosen && group === nodes ? "#77818d" : INK;
      pen.strokeText(text, left, base);
      pen.fillText(text, left, base);
      const ring = node === chosen ? gap : 0;
      const right = Math.max(left + width, x + ring) + 4;
      taken.push({ left: Math.min(left, x - ring) - 4, right, y: base });
    }
  }
}
