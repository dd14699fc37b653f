// A stranger, described inside each request.

import { lookUp } from "./api.js";
import { Attributes } from "./attributes.js";
import { byId, html, note, onSubmit } from "./dom.js";
import { Panel } from "./panel.js";
import { userRequest } from "./users.js";

export function newUserPage({ model, lists }) {
  const [profile, friendForm] = [byId("profile-form"), byId("friend-form")];
  const attributes = new Attributes("user", model.user_kinds);
  const panel = new Panel(byId("first-list"));
  const friends = new Set();
  let suggesting = null;

  function refresh() {
    suggesting ??= Promise.allSettled(model.sample_users.map(suggestLabelsOf));
    byId("friends").replaceChildren(...Array.from(friends, chip));
    const given = attributes.entries(profile).filter(([, value]) => value !== null);
    lists.show(panel, "recommend", {
      ...(given.length && { attributes: Object.fromEntries(given) }),
      ...(friends.size && { friends: [...friends] }),
    });
  }

  async function suggestLabelsOf(id) {
    attributes.remember((await lookUp(userRequest(id)))?.attributes ?? {});
  }

  function chip(id) {
    const onclick = () => {
      friends.delete(id);
      friendForm.friend.focus();
      refresh();
    };
    return html("li", {}, id, html("button", { onclick, ariaLabel: `Remove ${id}` }, "×"));
  }

  profile.append(...attributes.fields());
  if (!attributes.kinds.size) profile.append(note("This model's users have no attributes."));
  profile.onchange = refresh;
  onSubmit(profile, refresh);
  onSubmit(friendForm, () => {
    friends.add(friendForm.friend.value);
    friendForm.reset();
    refresh();
  });
  return { refresh };
}
