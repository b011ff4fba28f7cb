// Numbers and other values, as text.

const MOST_CHARACTERS = 200;
const thousands = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
export const byName = new Intl.Collator("en", { numeric: true }).compare;

export function written(value, digits = 4) {
  if (value === null || value === undefined) return "";
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") {
    return shortened(typeof value === "string" ? value : JSON.stringify(value), MOST_CHARACTERS);
  }
  const size = Math.abs(value);
  const extreme = size > Number.MAX_SAFE_INTEGER || (size > 0 && size < 1e-4);
  if (extreme) return value.toExponential(digits - 2);
  if (size >= 1e4) return thousands.format(value);
  // Four digits may be a year, so they get no separator.
  return String(Number(size >= 10 ** digits ? value.toFixed() : value.toPrecision(digits)));
}

export function shortened(text, most) {
  return text.length > most ? `${text.slice(0, most - 1)}…` : text;
}

export function grouped(count) {
  return thousands.format(count);
}

export function counted(count, thing) {
  return `${grouped(count)} ${thing}${count === 1 ? "" : "s"}`;
}
