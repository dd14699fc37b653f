// The body of a card: what a request gave or why it failed, and that request as curl.

import { curl } from "./api.js";
import { html } from "./dom.js";

export class Panel {
  #latest = 0;

  constructor(card) {
    this.card = card;
    this.status = html("p", { className: "status", role: "status" });
    this.content = html("div");
    this.command = html("pre", { tabIndex: 0 });
    this.copy = html("button", { type: "button", onclick: () => this.#copy() }, "Copy as curl");
    const request = html("details", {}, html("summary", {}, "Request"), this.command);
    this.footer = html("footer", { hidden: true }, request, this.copy);
    card.append(this.status, this.content, this.footer);
  }

  /** Shows the [status, ...nodes] that `make` resolves to, unless a later call overtakes it. */
  async show(request, make) {
    const ticket = ++this.#latest;
    this.card.ariaBusy = "true";
    const [status, ...nodes] = await make(request).catch((error) => [
      "",
      html("p", { className: "problem", role: "alert" }, error.message),
    ]);
    if (ticket !== this.#latest) return;
    const hadFocus = this.content.contains(document.activeElement);
    this.status.textContent = status;
    this.content.replaceChildren(...nodes);
    this.command.textContent = request ? curl(request) : "";
    this.copy.textContent = "Copy as curl";
    this.footer.hidden = !request;
    this.card.ariaBusy = "false";
    if (hadFocus) this.content.querySelector("button")?.focus({ preventScroll: true });
  }

  /** Pages served over plain HTTP to another machine have no clipboard. */
  async #copy() {
    try {
      await navigator.clipboard.writeText(this.command.textContent);
      this.copy.textContent = "Copied";
    } catch {
      this.command.parentElement.open = true;
      getSelection().selectAllChildren(this.command);
      this.copy.textContent = "Selected: now copy it";
    }
  }
}
