// A user's history beside their recommendations.

import { lookUp } from "./api.js";
import { spelt } from "./attributes.js";
import { byId, chips, html, note, onSubmit } from "./dom.js";
import { Panel } from "./panel.js";

const EVENTS_SHOWN = 12;
const DAY = new Intl.DateTimeFormat(undefined, { dateStyle: "medium" });

export const userRequest = (id) => ({
  path: `users/${encodeURIComponent(id)}?limit=${EVENTS_SHOWN}`,
});

export function usersPage({ model, lists }) {
  const form = byId("user-form");
  const [history, recommended] = [new Panel(byId("history")), new Panel(byId("recommended"))];
  const samples = model.sample_users;
  form.user.value = samples[0] ?? "";

  function refresh() {
    const user_id = form.user.value;
    if (!user_id) return lists.show(recommended, "recommend", {});
    history.show(userRequest(user_id), async (request) => profile(await lookUp(request), lists));
    lists.show(recommended, form.route.value, { user_id });
  }

  onSubmit(form, refresh);
  form.querySelector(".switch").onchange = refresh;
  byId("another-user").disabled = !samples.length;
  byId("another-user").onclick = () => {
    form.user.value = samples[(samples.indexOf(form.user.value) + 1) % samples.length];
    refresh();
  };
  return { refresh };
}

async function profile(user, lists) {
  if (!user) return ["", note("The service knows nothing of this user: a cold start.")];
  const facts = Object.entries(user.attributes).map(([name, value]) => `${name}: ${spelt(value)}`);
  if (user.friends.length) facts.push(`friends: ${user.friends.length}`);
  const events = user.history.toReversed().map((event) => [event.item_id, when(event)]);
  const count = `${user.events.toLocaleString()} ${user.events === 1 ? "event" : "events"}`;
  return [`${count}, newest first`, chips(facts), await lists.described(events)];
}

function when({ timestamp, event_type, live }) {
  const parts = [live && "live", event_type, timestamp && DAY.format(timestamp * 1000)];
  return html("span", { className: "aside" }, parts.filter(Boolean).join(" · "));
}
