// The queries that have been run. The browser keeps them.

const HISTORY_KEY = "interplex.history";
const MOST_REMEMBERED = 50;

/** Each as `{ text, values }`, the latest first. */
export function recalled() {
  return JSON.parse(localStorage.getItem(HISTORY_KEY) ?? "[]");
}

export function remember(query) {
  const others = recalled().filter((old) => JSON.stringify(old) !== JSON.stringify(query));
  try {
    localStorage.setItem(HISTORY_KEY, JSON.stringify([query, ...others].slice(0, MOST_REMEMBERED)));
  } catch {
    // The browser's store is full, which must not keep the query from running.
  }
}
