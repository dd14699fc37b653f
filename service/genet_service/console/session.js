// A session that the page keeps, and sends whole with each request.

import { byId, html, note, onSubmit } from "./dom.js";
import { Panel } from "./panel.js";

export function sessionPage({ lists }) {
  const form = byId("session-form");
  const [clicked, next] = [new Panel(byId("clicked")), new Panel(byId("next"))];
  let items = [];

  function refresh() {
    clicked.show(null, async () => {
      if (!items.length) return ["", note("Nothing yet. Pick an item from the list.")];
      const entries = items.map((id, position) => [id, remover(position)]);
      return ["Newest first", await lists.described(entries.reverse())];
    });
    if (form.route.value === "similar" && items.length) {
      lists.show(next, "similar", { item_id: items.at(-1) });
    } else {
      lists.show(next, "sequence/next", { items });
    }
  }

  function become(sequence) {
    items = sequence;
    refresh();
  }

  function remover(position) {
    const onclick = () => become(items.toSpliced(position, 1));
    return html("button", { onclick, ariaLabel: "Remove from the session" }, "×");
  }

  onSubmit(form, () => {
    become([...items, form.item.value]);
    form.item.value = "";
  });
  form.querySelector(".switch").onchange = refresh;
  byId("start-over").onclick = () => become([]);
  return { refresh, add: (id) => become([...items, id]) };
}
