// Calls the service. A request is {path, body}, and one without a body is a GET.

import { agreed, byId } from "./dom.js";

const KEY = "genet-key";
let asking = null;

export class Refusal extends Error {
  constructor(status, detail) {
    super(detail);
    this.status = status;
  }
}

export async function send(request) {
  const key = sessionStorage.getItem(KEY);
  const reply = await fetch(request.path, {
    method: request.body ? "POST" : "GET",
    headers: { "Content-Type": "application/json", ...(key && { "X-API-Key": key }) },
    body: JSON.stringify(request.body),
  }).catch(() => {
    throw new Refusal(0, "The service cannot be reached.");
  });
  if (reply.ok) return reply.json();
  const needsKey = reply.status === 401 || (reply.status === 403 && key);
  if (needsKey && (await askForKey(key))) return send(request);
  const problem = await reply.json().catch(() => ({}));
  throw new Refusal(reply.status, problem.detail ?? `The service answered ${reply.status}.`);
}

/** A user's or an item's state, or null if the service knows none. */
export async function lookUp(request) {
  if (/\/\.\.?(\?|$)/.test(request.path)) return null; // Browsers read these ids as folders.
  return send(request).catch((error) => {
    if (error.status === 404) return null;
    throw error;
  });
}

/** The request as a shell command, which names the key's variable and never the key. */
export function curl({ path, body }) {
  const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;
  return [
    `curl ${quoted(new URL(path, document.baseURI).href)}`,
    sessionStorage.getItem(KEY) && '-H "X-API-Key: $GENET_API_KEY"',
    body && `--json ${quoted(JSON.stringify(body))}`,
  ]
    .filter(Boolean)
    .join(" \\\n  ");
}

/** Requests that are refused together share one dialog. */
function askForKey(refusedKey) {
  const dialog = byId("key-dialog");
  const form = dialog.querySelector("form");
  byId("key-refused").hidden = !refusedKey;
  asking ??= agreed(dialog).then((given) => {
    if (given) sessionStorage.setItem(KEY, form.key.value.trim());
    form.reset();
    asking = null;
    return given;
  });
  return asking;
}
