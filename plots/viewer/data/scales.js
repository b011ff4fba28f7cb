// From values to colours and sizes. Each scale comes with its legend.

import { make, swatch, theme } from "./dom.js";
import { byName, written } from "./words.js";

const WIDEST_LINEAR_RATIO = 300;

/** Where each value lies from 0 to 1: about zero if signs differ, and by logarithm if wide. */
function spread(values) {
  const sorted = Float64Array.from(values.filter((value) => value !== null)).sort();
  const [low, high] = [sorted[0], sorted.at(-1)];
  if (low < 0 && high > 0) {
    const reach = Math.max(-low, high);
    return { at: (value) => 0.5 + value / reach / 2, ticks: [-reach, 0, reach], signed: true };
  }
  const positive = sorted.filter((value) => value > 0);
  const floor = positive[Math.floor(positive.length / 100)];
  if (low >= 0 && high / floor > WIDEST_LINEAR_RATIO) {
    const span = Math.log(high) - Math.log(floor);
    const at = (value) => Math.max(Math.log(value) - Math.log(floor), 0) / span;
    return { at, ticks: [floor, floor * Math.exp(span / 2), high] };
  }
  const at = (value) => (high > low ? (value - low) / (high - low) : 0.5);
  return { at, ticks: [low, (low + high) / 2, high] };
}

export function legendOf(title, ...entries) {
  return make("div", { className: "key" }, make("b", {}, title), entries.flat());
}

export function legendEntry(mark, text) {
  return make("span", {}, mark, text);
}

/** Notable values are dark, and `depth` puts them on top. Of probabilities, those are the small. */
export function amountScale(name, values, title) {
  const { at, ticks, signed } = spread(values);
  const rising = signed || /^[pq](_|$)/.test(name);
  const stops = signed ? theme.signed : rising ? theme.amounts : theme.amounts.toReversed();
  const ramp = swatch(`linear-gradient(90deg, ${stops})`, "ramp");
  const ends = ticks.map((tick) => make("span", {}, written(tick, 3)));
  return {
    colour: (value) =>
      value === null ? theme.pale : stops[Math.round(at(value) * (stops.length - 1))],
    depth: (value) =>
      value === null ? -2 : signed ? Math.abs(value) : at(value) * (rising ? -1 : 1),
    legend: legendOf(title, ramp, make("div", { className: "ticks" }, ends)),
  };
}

/** The commonest groups get a colour each, and the rest share one. */
export function groupScale(values, title) {
  const counts = new Map();
  for (const value of values) if (value !== null) counts.set(value, (counts.get(value) ?? 0) + 1);
  const common = [...counts.keys()]
    .sort((a, b) => counts.get(b) - counts.get(a) || byName(a, b))
    .slice(0, theme.groups.length)
    .sort(byName);
  const colours = new Map(common.map((group, rank) => [group, theme.groups[rank]]));
  const entries = [...colours];
  if (values.some((value) => !colours.has(value))) entries.push(["other or none", theme.pale]);
  const marks = entries.map(([group, colour]) =>
    legendEntry(swatch(colour, "dot"), written(group)),
  );
  return {
    colour: (value) => colours.get(value) ?? theme.pale,
    depth: (value) => Number(colours.has(value)),
    legend: legendOf(title, marks),
  };
}

export function signScale(title) {
  const [negative, positive] = [theme.signed[0], theme.signed.at(-1)];
  const marks = [
    legendEntry(swatch(positive), "positive"),
    legendEntry(swatch(negative), "negative"),
  ];
  return {
    colour: (value) => (value > 0 ? positive : value < 0 ? negative : theme.pale),
    depth: () => 0,
    legend: legendOf(title, marks),
  };
}

/** A radius whose area grows with the value, up to `largest`. */
export function sizeScale(values, largest, title) {
  const known = values.filter((value) => value !== null);
  const low = known.reduce((lowest, value) => Math.min(lowest, value), Infinity);
  const high = known.reduce((most, value) => Math.max(most, value), -Infinity);
  const base = Math.min(low, 0);
  // In a crowd the smallest shrink, so that they do not hide the links.
  const least = Math.min(Math.max(150 / values.length, 0.02), 0.15);
  const radius = (value) =>
    largest *
    (least + (1 - least) * Math.sqrt(Math.max((value ?? base) - base, 0) / (high - base || 1)));
  const marks = [...new Set(known.length ? [low, high] : [])].map((value) => {
    const dot = swatch("currentColor", "dot");
    dot.style.width = dot.style.height = `${Math.max(2 * radius(value), 2)}px`;
    return legendEntry(dot, written(value, 3));
  });
  return { radius, legend: legendOf(title, marks) };
}
