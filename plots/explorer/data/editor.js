// The Cypher box, with the named queries, their parameters and the history.

import { button, copyButton, make } from "../../viewer/data/dom.js";
import { shortened } from "../../viewer/data/words.js";
import { recalled, remember } from "./history.js";

const TEXT_OR_PARAMETER =
  /\/\/.*|\/\*[\s\S]*?\*\/|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|`[^`]*`|\$(\p{ID_Continue}+)/gu;
const TYPES_IN_JSON = ["integer", "number", "map"];
const CYPHER_PARAMETER = { description: 'a number, a "text", a [list], or plain text' };

/** JavaScript would make 2.0 an integer and round a long one, so numbers are sent as written. */
function verbatim(_key, value, parsed) {
  return typeof value === "number" && parsed ? JSON.rawJSON(parsed.source) : value;
}

/** What is typed for a parameter: JSON where it is JSON, and otherwise text. */
function typedValue(typed) {
  try {
    return JSON.parse(typed, verbatim);
  } catch {
    return typed;
  }
}

export class Editor {
  #box = make("textarea", { rows: 4, spellcheck: false, "aria-label": "Cypher" });
  #fields = make("div", { className: "parameters" });
  #named = make("select", { "aria-label": "Named queries" });
  #history = make("select", { "aria-label": "History" });
  #values = new Map();
  #queries;

  /** `run(text, parameters)` and `stop()` answer the buttons. */
  constructor(queries, run, stop) {
    this.#queries = queries;
    this.run = () => {
      if (!this.#box.value.trim()) return;
      const values = Object.fromEntries(
        this.#wanted().map(([name]) => [name, this.#values.get(name) ?? ""]),
      );
      remember({ text: this.#box.value, values });
      this.#listHistory();
      run(this.#query()?.name ?? this.#box.value, this.#parameters(values));
    };
    this.runButton = button("Run", this.run, { className: "primary", title: "Ctrl+Enter" });
    this.stopButton = button("Stop", stop, { disabled: true });
    this.#named.append(
      new Option("Named queries…", ""),
      ...queries.map(({ name, purpose }) => new Option(`${name}: ${purpose}`, name)),
    );
    this.#named.onchange = () => {
      const query = queries.find(({ name }) => name === this.#named.value);
      if (query) this.load(query.text, { layer: this.layers[0] });
    };
    this.#box.oninput = () => this.#listFields();
    this.#listHistory();
    const copy = copyButton(() => this.#box.value);
    const bar = make(
      "div",
      { className: "toolbar" },
      this.runButton,
      this.stopButton,
      copy,
      this.#named,
      this.#history,
    );
    this.element = make("section", { className: "editor" }, this.#box, this.#fields, bar);
    this.element.onkeydown = (event) => {
      const asked = event.ctrlKey || event.metaKey || event.target.tagName === "INPUT";
      if (event.key !== "Enter" || !asked) return;
      event.preventDefault();
      this.runButton.click();
    };
  }

  /** The names of the chosen dataset's layers. */
  layers = [];

  load(text, values = {}) {
    this.#box.value = text;
    this.#values = new Map(Object.entries(values));
    this.#listFields();
  }

  /** The named query in the box, unless it has been edited. */
  #query() {
    const text = this.#box.value.trim();
    return this.#queries.find((query) => query.text.trim() === text || query.name === text);
  }

  /** The parameters to fill in. `$dataset` is always the chosen dataset. */
  #wanted() {
    const text = this.#box.value;
    if (/^\s*:params? /.test(text)) return [];
    const used = new Set([...text.matchAll(TEXT_OR_PARAMETER)].map((match) => match[1]));
    const own = [...used].filter(Boolean).map((name) => [name, CYPHER_PARAMETER]);
    const all = this.#query() ? Object.entries(this.#query().parameters) : own;
    return all.filter(([name]) => name !== "dataset");
  }

  /** An edited named query keeps the types and the defaults that its comments give. */
  #parameters(values) {
    const named = this.#query();
    const given = Object.entries(values).map(([name, typed]) => {
      if (named) return [name, typed || null];
      const comment = new RegExp(`^// \\$${name} \\((\\w+)(?: = (.+?))?\\):`, "m");
      const [, type, usual] = this.#box.value.match(comment) ?? [];
      const value = typedValue(typed || usual || "null");
      const isText = typed && type && !TYPES_IN_JSON.includes(type);
      return [name, isText && typeof value !== "string" ? typed : value];
    });
    return Object.fromEntries(given);
  }

  #listFields() {
    this.#named.value = this.#query()?.name ?? "";
    const fields = this.#wanted().map(([name, { description, required, type, default: usual }]) => {
      const input = make("input", {
        value: this.#values.get(name) ?? "",
        title: description,
        "aria-label": name,
      });
      input.placeholder = usual ?? description;
      input.oninput = () => this.#values.set(name, input.value);
      if (type === "layer") input.setAttribute("list", "layer-names");
      return make(
        "label",
        { className: "field" },
        make("span", {}, name + (required ? "*" : "")),
        input,
      );
    });
    const names = make(
      "datalist",
      { id: "layer-names" },
      this.layers.map((name) => new Option(name)),
    );
    this.#fields.replaceChildren(...fields, names);
  }

  #listHistory() {
    // Another tab may add to the history, so places count in the list as it is now.
    const listed = recalled();
    const options = listed.map(({ text, values }, place) => {
      const words = [
        text.startsWith("//") ? text.split("\n")[0].slice(3) : text,
        ...Object.values(values),
      ];
      return new Option(shortened(words.join(" ").replace(/\s+/g, " "), 100), place);
    });
    this.#history.replaceChildren(new Option("History…", ""), ...options);
    this.#history.onchange = () => {
      const old = listed[this.#history.value];
      if (old) this.load(old.text, old.values);
    };
  }
}
