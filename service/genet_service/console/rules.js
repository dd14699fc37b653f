// The form of list options that every list shares.

import { byId, html, onSubmit, options } from "./dom.js";

const OPERATORS = {
  category: { in: "is", not_in: "is not" },
  date: { gte: "from", lte: "until" },
  number: { lte: "at most", gte: "at least" },
};

/** Returns a function that reads the form as the options of a request. */
export function setUpRules(attributes, changed) {
  const form = byId("rules-form");
  const names = [...attributes.kinds].filter(([, kind]) => kind in OPERATORS).map(([name]) => name);
  byId("rules").open = matchMedia("(min-width: 60rem)").matches;
  byId("near").hidden = !attributes.kinds.has("lat");
  byId("add-condition").disabled = !names.length;
  byId("add-condition").onclick = () => {
    byId("conditions").append(condition(attributes, names, changed));
    byId("conditions").lastChild.querySelector("select").focus();
  };
  form.onchange = changed;
  form.onreset = () => {
    byId("conditions").replaceChildren();
    setTimeout(changed); // The fields are reset after this event.
  };
  onSubmit(form, changed);
  return () => ({ ...settings(form), ...filter(attributes), ...near(form) });
}

function condition(attributes, names, changed) {
  const name = html("select", { ariaLabel: "Attribute" }, options(names));
  const remove = html("button", { type: "button", ariaLabel: "Remove the condition" }, "×");
  const row = html("div", { className: "condition" });
  name.onchange = () => {
    const operators = Object.entries(OPERATORS[attributes.kinds.get(name.value)]);
    const choices = operators.map(([operator, text]) => new Option(text, operator));
    while (row.children.length > 2) row.lastChild.remove();
    row.append(
      html("select", { ariaLabel: "Operator", className: "operator" }, choices),
      Object.assign(attributes.input(name.value), { ariaLabel: "Value", placeholder: "value" }),
    );
  };
  remove.onclick = () => {
    row.remove();
    byId("add-condition").focus();
    changed();
  };
  row.append(name, remove);
  name.onchange();
  return row;
}

function settings(form) {
  const [repeats, diversity] = [form.repeats.value, Number(form.diversity.value)];
  return {
    k: Number(form.k.value),
    ...(repeats !== "auto" && { repeats }),
    ...(diversity > 0 && { diversity }),
  };
}

/** Labels under one operator add up: two "is" rows on one attribute admit either label. */
function filter(attributes) {
  const conditions = new Map();
  for (const row of byId("conditions").children) {
    const [[name, value]] = attributes.entries(row);
    if (value === null) continue;
    const [operator, others] = [row.querySelector(".operator").value, conditions.get(name) ?? {}];
    const operand = Array.isArray(value) ? [...(others[operator] ?? []), ...value] : value;
    conditions.set(name, { ...others, [operator]: operand });
  }
  return conditions.size ? { filter: Object.fromEntries(conditions) } : {};
}

function near(form) {
  const [lat, lon, km] = [form.lat, form.lon, form.km].map((input) => input.valueAsNumber);
  return [lat, lon, km].some(Number.isNaN) ? {} : { near: { lat, lon, km } };
}
