// The served version, its data, and the figures that `genet evaluate` left for it.

import { send } from "./api.js";
import { byId, chips, html, note } from "./dom.js";
import { Panel } from "./panel.js";
import { bars, curves } from "./plots.js";

const EVALUATION_FORMAT = 1;

export function modelPage() {
  const panel = new Panel(byId("facts"));
  const refresh = () =>
    panel.show({ path: "model" }, async (request) => {
      const model = await send(request);
      byId("version").textContent = model.version;
      byId("studies").replaceChildren(...validation(model), ...evaluation(model.evaluation));
      return [`${model.version}, trained ${new Date(model.created).toLocaleString()}`, facts(model)];
    });
  return { refresh };
}

function facts({ summary, item_kinds, user_kinds, settings }) {
  const counts = Object.entries(summary).filter(([, count]) => count);
  const tiles = counts.map(([name, count]) =>
    html("div", {}, html("dt", {}, name), html("dd", {}, count.toLocaleString())),
  );
  const kinds = Object.entries({ item: item_kinds, user: user_kinds }).flatMap(([of, table]) =>
    Object.entries(table).map(([name, kind]) => `${of} ${name}: ${kind}`),
  );
  const recipe = html("pre", { tabIndex: 0 }, JSON.stringify(settings, null, 2));
  return html(
    "div",
    { className: "stack" },
    html("dl", { className: "tiles" }, tiles),
    chips(kinds),
    html("details", {}, html("summary", {}, "Training settings"), recipe),
  );
}

function validation({ validation: figures }) {
  if (!figures.questions) return [];
  const rows = [
    ["GENET", { mean: figures["ndcg@10"] }],
    ["popularity", { mean: figures["popularity ndcg@10"] }],
  ];
  const count = `${figures.questions.toLocaleString()} events held out while this version trained`;
  return [card("Validation", count, bars("NDCG@10", rows))];
}

function evaluation(report) {
  if (!report) {
    const command = html("pre", {}, "genet evaluate DATA --models DIR");
    return [card("Evaluation", "None yet. To compare with baselines here, run:", command)];
  }
  if (report.format !== EVALUATION_FORMAT) {
    return [card("Evaluation", "", note(`This console cannot read format ${report.format}.`))];
  }
  return report.studies.map(({ split, questions, results }) => {
    const each = (part) => Object.entries(results).map(([who, result]) => [who, part(result)]);
    const count = Object.values(results)[0].groups.all.questions.toLocaleString();
    const plots = [
      bars("NDCG@10, with 95% intervals", each((result) => result.groups.all.metrics["NDCG@10"])),
      curves("Recall by list length", each((result) => result.recall_curve)),
    ];
    const title = `Evaluation: ${split}, ${questions}`;
    const status = `${count} questions, from the latest evaluation, which read ${report.data}`;
    return card(title, status, html("div", { className: "pair" }, plots));
  });
}

function card(title, status, content) {
  const heading = [html("h2", {}, title), html("p", { className: "status" }, status)];
  return html("section", { className: "card" }, heading, content);
}
