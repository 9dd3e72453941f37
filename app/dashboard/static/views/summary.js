import { modelPath } from "../api.js";
import { curl } from "../curl.js";
import { h } from "../dom.js";
import { counted, number, percent } from "../format.js";
import { badge, card, empty, meter, notices, pages, table } from "../widgets.js";

const METRICS = {
  r2: "R²",
  auc: "AUC",
  deviance_explained: "Deviance explained",
  rmse: "RMSE",
  log_loss: "Log loss",
  mae: "Mean absolute error",
  accuracy: "Accuracy",
  brier: "Brier score",
  deviance: "Mean deviance",
};
const HEADLINES = { gaussian: ["r2", "rmse"], binomial: ["auc", "log_loss"] };
const ROWS = { held_out: "Held out", tuning: "Tuning", training: "Training" };

export const nothingSelected = (summary) =>
  empty(
    "No term was selected",
    `None of the ${counted(summary.candidates, "candidate")} stood out from the noise.`,
  );

export function summaryTab(model) {
  const { summary } = model;
  const kinds = Object.keys(ROWS).filter((kind) => summary[kind]);
  const tile = (label, value, note) =>
    h("div.card.tile", {}, h("dt", {}, label), h("dd", {}, value), h("dd.hint", {}, note));
  const headlines = (HEADLINES[summary.family] ?? ["deviance_explained", "mae"]).map((name) =>
    tile(
      METRICS[name],
      number(summary[kinds[0]][name], 3),
      `on ${ROWS[kinds[0]].toLowerCase().replace(" ", "-")} rows`,
    ),
  );
  const metrics = table(
    "Metrics",
    [
      ["Metric", (name) => METRICS[name], "name"],
      ...kinds.map((kind) => [ROWS[kind], (name) => number(summary[kind][name]), "figure"]),
    ],
    Object.keys(METRICS).filter((name) => summary.training[name] !== null),
  );
  const notes = [
    summary.positive_class !== null && `Predictions are the probability of “${summary.positive_class}”.`,
    ...summary.indistinguishable
      .slice(0, 10)
      .map((names) => `The data cannot tell apart: ${names.join(", ")}.`),
    ...summary.notes.map((note) => note.split("`").map((part, at) => (at % 2 ? h("code", {}, part) : part))),
  ];
  return [
    h(
      "dl.tiles",
      {},
      tile(
        "Terms selected",
        number(summary.selected.length),
        `of ${counted(summary.candidates, "candidate")}`,
      ),
      headlines,
      tile(
        "Fitted in",
        `${number(summary.seconds, 2)} s`,
        summary.converged ? "converged" : "did not converge",
      ),
    ),
    notices(model.warnings.map((warning) => warning.message)),
    card(
      "Terms",
      summary.terms.length ? terms(model) : nothingSelected(summary),
      curl(() => ({ path: modelPath(model.id) })),
    ),
    h(
      "div.split.even",
      {},
      card("Metrics", metrics),
      card(
        "How to read this",
        h(
          "ul.notes",
          {},
          notes.map((note) => note && h("li", {}, note)),
        ),
      ),
    ),
  ];
}

function terms({ id, summary }) {
  const largest = summary.terms[0].importance || 1;
  const link = ({ name }) =>
    h("a", { href: `#/models/${id}/curves?${new URLSearchParams({ term: name })}` }, name);
  const has = (key) => summary.terms.some((term) => term[key] !== null);
  const standIns = (term) => term.stand_ins.map(({ name }) => name).join(", ");
  const columns = [
    ["Term", link, "name"],
    ["Shape", (term) => badge(term.verdict === "present" ? term.kind : term.verdict)],
    [
      "Importance",
      (term) => h("span.gauge", {}, meter(term.importance / largest), number(term.importance, 3)),
    ],
    has("edf") && ["Degrees of freedom", (term) => number(term.edf, 2), "figure wide"],
    has("smoothness") && ["Smoothness", (term) => number(term.smoothness, 2), "figure wide"],
    has("fold_share") && ["Folds", (term) => percent(term.fold_share), "figure wide"],
    summary.terms.some(standIns) && ["Stand-ins", standIns, "name wide"],
  ];
  const list = pages(20, (page) => table("Terms", columns.filter(Boolean), page));
  list.show(summary.terms);
  return list;
}
