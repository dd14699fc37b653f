// The only page that writes: one item a tab, under a random id, after asking each time.

import { send } from "./api.js";
import { agreed, byId, note, onSubmit } from "./dom.js";
import { Panel } from "./panel.js";

export function newItemPage({ model, lists }) {
  const [fields, toggle, { attributes }] = [byId("item-fields"), byId("toggle-item"), lists];
  const [draft, neighbours] = [new Panel(byId("draft")), new Panel(byId("neighbours"))];
  const random = crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
  const item_id = (sessionStorage["genet-item"] ??= `console-${random}`);
  let state = sessionStorage["genet-item-state"] ?? "unsaved";
  let copies = 0;

  function refresh() {
    toggle.hidden = state === "unsaved";
    toggle.textContent = state === "hidden" ? "Show it in everyone's lists…" : "Hide it again…";
    if (state !== "unsaved") return lists.show(neighbours, "similar", { item_id });
    neighbours.show(null, async () => ["", note("Save the item to see where it lands.")]);
  }

  async function write(row, effect) {
    byId("write-effect").textContent = effect;
    if (!(await agreed(byId("write-dialog")))) return;
    await draft.show({ path: "items", body: { items: [{ item_id, ...row }] } }, async (request) => {
      await send(request);
      state = sessionStorage["genet-item-state"] = row.hidden ? "hidden" : "listed";
      return [`Saved as ${item_id}, ${row.hidden ? "hidden from every list" : "and in lists"}`];
    });
    refresh();
  }

  fields.append(...attributes.fields());
  if (!attributes.kinds.size) fields.append(note("This model's items have no attributes."));
  onSubmit(byId("item-form"), () =>
    write(
      { attributes: Object.fromEntries(attributes.entries(fields)), hidden: true },
      `This stores ${item_id} for good. While it is hidden, no user's list holds it.`,
    ),
  );
  toggle.onclick = () =>
    state === "hidden"
      ? write({ hidden: false }, `Real users will be recommended ${item_id} until you hide it.`)
      : write({ hidden: true }, `No list will hold ${item_id} any more.`);
  byId("copy-item").onclick = () =>
    draft.show(null, async () => {
      const id = model.sample_items[copies++ % model.sample_items.length];
      fields.replaceChildren(...attributes.fields((await lists.describe(id)).attributes));
      return [`Copied from item ${id}, which stays as it is`];
    });
  return { refresh };
}
