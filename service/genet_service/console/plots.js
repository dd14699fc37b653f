// Two small plots. Each takes [name, data] rows, and gives a row's position the same colour.

import { html, svg } from "./dom.js";

const COLOURS = 6;
const [LEFT, RIGHT, TOP, BOTTOM] = [40, 410, 10, 160];

const series = (position) => `series-${position % COLOURS}`;
const figure = (caption, plot) => html("figure", {}, html("figcaption", {}, caption), plot);

/** Horizontal bars of {mean, margin}. */
export function bars(caption, rows) {
  const most = Math.max(...rows.map(([, { mean, margin }]) => mean + (margin ?? 0))) || 1;
  const at = (value) => `${(100 * Math.max(0, value)) / most}%`;
  const cells = rows.flatMap(([name, { mean, margin }], position) => {
    const marks = [svg("rect", { class: series(position), width: at(mean), height: 18, rx: 3 })];
    const ends = { x1: at(mean - margin), x2: at(mean + margin), y1: 9, y2: 9 };
    if (margin) marks.push(svg("line", { class: "interval", ...ends }));
    const bar = svg("svg", { width: "100%", height: 18, "aria-hidden": true }, marks);
    return [html("span", {}, name), bar, html("span", { className: "aside" }, mean.toFixed(4))];
  });
  return figure(caption, html("div", { className: "bars" }, cells));
}

/** Lines through shares at 1, 2, 3, ... */
export function curves(caption, rows) {
  const length = rows[0][1].length;
  const most = Math.ceil(Math.max(0.01, ...rows.flatMap(([, shares]) => shares)) * 50) / 50;
  const x = (k) => LEFT + ((RIGHT - LEFT) * (k - 1)) / (length - 1);
  const y = (share) => BOTTOM - ((BOTTOM - TOP) * share) / most;
  const grid = [0, most / 2, most].flatMap((share) => [
    svg("line", { class: "grid", x1: LEFT, x2: RIGHT, y1: y(share), y2: y(share) }),
    label(`${Math.round(share * 100)}%`, LEFT - 6, y(share) + 4, "end"),
  ]);
  const ticks = [1, Math.round(length / 2), length].map((k) => label(k, x(k), BOTTOM + 18));
  const lines = rows.map(([name, shares], position) => {
    const points = shares.map((share, n) => `${x(n + 1)},${y(share)}`).join(" ");
    return svg("polyline", { class: series(position), points }, svg("title", {}, name));
  });
  const ends = rows.map(([name, shares]) => `${name} ${(100 * shares.at(-1)).toFixed(1)}%`);
  const frame = { viewBox: "0 0 420 185", role: "img", "aria-label": `At ${length}: ${ends}` };
  return figure(caption, svg("svg", frame, grid, ticks, lines));
}

function label(text, x, y, anchor = "middle") {
  return svg("text", { x, y, "text-anchor": anchor }, String(text));
}
