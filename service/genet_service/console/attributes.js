// Attributes as text and as form fields, which suggest the labels seen so far.

import { html, options } from "./dom.js";

const SEPARATOR = "|";
const MOST_SUGGESTIONS = 200;

export const spelt = (value) => [value].flat().join(", ");

export class Attributes {
  #lists = new Map();

  constructor(subject, kinds) {
    this.kinds = new Map(Object.entries(kinds));
    for (const [name, kind] of this.kinds) {
      const id = `${subject}-labels-${this.#lists.size}`;
      if (kind === "category") this.#lists.set(name, html("datalist", { id }));
    }
    document.body.append(...this.#lists.values());
  }

  remember(attributes) {
    for (const [name, value] of Object.entries(attributes)) {
      const list = this.#lists.get(name);
      if (!list || list.options.length >= MOST_SUGGESTIONS) continue;
      const seen = new Set(Array.from(list.options, (option) => option.value));
      list.append(...options([value].flat().filter((label) => !seen.has(label))));
    }
  }

  input(name) {
    const input = html("input", { autocomplete: "off" });
    input.dataset.attribute = name;
    if (this.kinds.get(name) === "number") Object.assign(input, { type: "number", step: "any" });
    if (this.kinds.get(name) === "date") input.placeholder = "YYYY-MM-DD";
    if (this.#lists.has(name)) input.setAttribute("list", this.#lists.get(name).id);
    return input;
  }

  fields(values = {}) {
    const given = new Map(Object.entries(values));
    return Array.from(this.kinds.keys(), (name) => {
      const value = [given.get(name) ?? []].flat().join(` ${SEPARATOR} `);
      return html("label", {}, name, Object.assign(this.input(name), { value }));
    });
  }

  /** What an input holds, in its attribute's kind; null if it is empty. */
  read(input) {
    const [text, kind] = [input.value.trim(), this.kinds.get(input.dataset.attribute)];
    if (!text) return null;
    if (kind === "number") return Number(text);
    if (kind === "text" || kind === "date") return text;
    return text.split(SEPARATOR).map((label) => label.trim()).filter(Boolean);
  }

  /** [name, value] for each field. */
  entries(parent) {
    const inputs = parent.querySelectorAll("[data-attribute]");
    return Array.from(inputs, (input) => [input.dataset.attribute, this.read(input)]);
  }
}
