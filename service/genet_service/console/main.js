// Reads the served model, sets up the pages, and shows the one that the address names.

import { send } from "./api.js";
import { Attributes } from "./attributes.js";
import { byId, options } from "./dom.js";
import { Lists } from "./lists.js";
import { modelPage } from "./model.js";
import { newItemPage } from "./new-item.js";
import { newUserPage } from "./new-user.js";
import { setUpRules } from "./rules.js";
import { sessionPage } from "./session.js";
import { usersPage } from "./users.js";

const PAGES = {
  users: usersPage,
  session: sessionPage,
  "new-user": newUserPage,
  "new-item": newItemPage,
  model: modelPage,
};

function start(model) {
  const pages = new Map();
  const current = () => (pages.has(location.hash.slice(1)) ? location.hash.slice(1) : "users");
  const refresh = () => pages.get(current()).refresh();
  const attributes = new Attributes("item", model.item_kinds);
  const lists = new Lists(attributes, setUpRules(attributes, refresh), (id) => {
    pages.get("session").add(id);
    if (current() === "session") return;
    location.hash = "session";
    document.querySelector("nav [href='#session']").focus(); // The clicked item is about to go.
  });
  for (const [name, setUp] of Object.entries(PAGES)) pages.set(name, setUp({ model, lists }));
  byId("version").textContent = model.version;
  byId("sample-users").append(...options(model.sample_users));
  byId("sample-items").append(...options(model.sample_items));
  window.onhashchange = () => {
    reveal(current());
    refresh();
  };
  window.onhashchange();
}

function reveal(name) {
  for (const page of document.querySelectorAll(".page")) page.hidden = page.dataset.page !== name;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  }
  byId("rules").hidden = name === "model";
  scrollTo(0, 0);
}

send({ path: "model" }).then(start, (error) => {
  byId("failure").textContent = `The model cannot be read (${error.message}). Reload to try again.`;
  byId("failure").hidden = false;
});
