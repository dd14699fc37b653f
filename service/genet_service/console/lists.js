// Items and lists of items, as every page shows them.

import { lookUp, send } from "./api.js";
import { spelt } from "./attributes.js";
import { chips, html, note } from "./dom.js";

const SOURCES = {
  history: "From the history",
  profile: "From the profile",
  item: "From the item",
  popular: "What is popular",
};
const UNSHOWN = new Set(["title", "lat", "lon"]);

export class Lists {
  /** `rules` gives the list options, and `pick` is called with the id of a clicked item. */
  constructor(attributes, rules, pick) {
    Object.assign(this, { attributes, rules, pick });
  }

  /** Asks for a list and shows it in a panel. */
  show(panel, path, subject) {
    const body = { ...subject, ...this.rules(), explain: true, with_attributes: true };
    return panel.show({ path, body }, async (request) => {
      const { items, source, degraded } = await send(request);
      const status = SOURCES[source] + (degraded ? ", without live state: the store is down" : "");
      if (!items.length) return [status, note("No item passes these rules.")];
      const rows = items.map((item) => {
        const onclick = () => this.pick(item.item_id);
        const score = html("span", { className: "aside" }, item.score.toFixed(2));
        const button = html("button", { className: "item", onclick }, this.#text(item), score);
        return html("li", {}, button);
      });
      return [status, html("ol", { className: "items ranked" }, rows)];
    });
  }

  /** An item's current state. One that the service does not know is shown by its id. */
  async describe(id) {
    const known = await lookUp({ path: `items/${encodeURIComponent(id)}` });
    if (known) this.attributes.remember(known.attributes);
    return known ?? { item_id: id, attributes: {}, unknown: true };
  }

  /** A list of [item id, a node to show beside it], in the order given. */
  async described(entries) {
    const items = await Promise.all(entries.map(([id]) => this.describe(id)));
    const rows = items.map((item, n) =>
      html("li", { className: "item" }, this.#text(item), entries[n][1]),
    );
    return html("ol", { className: "items" }, rows);
  }

  #text({ item_id, attributes, reasons, hidden, unknown }) {
    this.attributes.remember(attributes);
    const facts = Object.entries(attributes)
      .filter(([name]) => !UNSHOWN.has(name))
      .map(([name, value]) => (typeof value === "number" ? `${name} ${value}` : spelt(value)));
    const states = [hidden && "hidden", unknown && "not in the catalogue"];
    const line = [...states, ...facts, "title" in attributes && `#${item_id}`].filter(Boolean);
    return html(
      "span",
      { className: "text" },
      html("strong", {}, spelt(attributes.title ?? item_id)),
      html("small", { title: line.join(" · ") }, line.join(" · ")),
      reasons?.length && chips(reasons),
    );
  }
}
