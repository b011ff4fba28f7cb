// What lies under a place on the screen, and the words that describe it.

import { cellOf } from "./graph.js";
import { fullName } from "./labels.js";
import { lookName } from "./looks.js";
import { segmentsOf } from "./painting.js";
import { counted, written } from "./words.js";

const MOST_TIP_LINES = 8;
export const LEADING_COLUMNS = ["weight", "p", "p_value", "q_value", "sign"];

/** The nearest node whose edge is within `reach` pixels. */
export function nodeAt(nodes, camera, x, y, reach) {
  let [found, least] = [null, reach];
  for (const node of nodes) {
    const gap = Math.sqrt((camera.x(node) - x) ** 2 + (camera.y(node) - y) ** 2) - node.radius;
    if (gap < least) [found, least] = [node, gap];
  }
  return found;
}

/** The nearest link, with all others that join the same two places. */
export function linksAt(links, camera, globe, x, y, reach) {
  let [found, least] = [[], reach];
  for (const link of links) {
    for (const [ax, ay, bx, by] of segmentsOf(link, camera, globe)) {
      const [dx, dy] = [bx - ax, by - ay];
      const along = ((x - ax) * dx + (y - ay) * dy) / (dx * dx + dy * dy || 1);
      const share = Math.min(Math.max(along, 0), 1);
      const gap = Math.sqrt((ax + share * dx - x) ** 2 + (ay + share * dy - y) ** 2);
      if (gap < least - 1e-6) [found, least] = [[], gap];
      if (gap < least + 1e-6) found.push(link);
    }
  }
  return found;
}

export function nodeTip(node) {
  return `${fullName(node)}\n${node.kind}, ${counted(node.degree, "link")}`;
}

/** The leading columns, and the one that colours the links if `look` is a column. */
export function linksTip(links, look) {
  const also = look.startsWith(":") ? [lookName(look)] : [];
  const lines = links.slice(0, MOST_TIP_LINES).map((link) => {
    const { layer, source, target } = link;
    const values = [...new Set([...LEADING_COLUMNS, ...also])]
      .filter((column) => cellOf(link, column) !== null)
      .map((column) => `${column} ${written(cellOf(link, column), 3)}`);
    const pair = `${source.caption} ${layer.directed ? "→" : "–"} ${target.caption}`;
    return [`${layer.name}: ${pair}`, ...values].join(", ");
  });
  if (links.length > MOST_TIP_LINES) lines.push(`and ${links.length - MOST_TIP_LINES} more`);
  return lines.join("\n");
}
