// Users' names reach a page only as text nodes and through fillText, so they stay text.

const ENTRIES_WITHOUT_A_FILTER = 15;

/** Make an element. Names with a hyphen, and `role`, are attributes; the rest are properties. */
export function make(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-") || name === "role") element.setAttribute(name, value);
    else element[name] = value;
  }
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

export function button(text, onclick, properties = {}) {
  return make("button", { type: "button", onclick, ...properties }, text);
}

/** A labelled list to choose from. Each choice is a value, or a pair of value and text. */
export function chooser(label, choices, value, onchange) {
  const options = choices.map((choice) => {
    const [option, text = option] = [choice].flat();
    return make("option", { value: option, selected: option === value }, text);
  });
  const select = make("select", { "aria-label": label }, options);
  select.onchange = () => onchange(select.value);
  return make("label", { className: "field" }, make("span", {}, label), select);
}

/** A box that narrows a long list. Each entry is an element and the text to find it by. */
export function filterBox(label, entries) {
  const box = make("input", { type: "search", placeholder: "Filter", "aria-label": label });
  box.hidden = entries.length <= ENTRIES_WITHOUT_A_FILTER;
  box.oninput = () => {
    const wanted = box.value.trim().toLowerCase();
    for (const [element, text] of entries) element.hidden = !text.toLowerCase().includes(wanted);
  };
  return box;
}

export function swatch(colour, className = "line") {
  const mark = make("i", { className });
  mark.style.background = colour;
  return mark;
}

/** A button that copies `text()`, and says whether it could. */
export function copyButton(text) {
  const copy = button("Copy", async () => {
    try {
      await navigator.clipboard.writeText(text());
      copy.textContent = "Copied";
    } catch {
      copy.textContent = "Cannot copy";
    }
    setTimeout(() => copy.replaceChildren("Copy"), 1500);
  });
  return copy;
}

/** The JSON that the page holds under an id. */
export function embedded(id) {
  return JSON.parse(document.getElementById(id).textContent);
}

export const theme = embedded("theme");
