// Every model, newest first.
import { send } from "../api.js";
import { curl } from "../curl.js";
import { h } from "../dom.js";
import { modelTitle, moment } from "../format.js";
import { badge, card, empty, filePicker, heading, listing, outcome, table } from "../widgets.js";

const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];

export async function modelsView({ query, signal }) {
  const [status, told] = [query.get("status"), outcome()];
  const list = await listing("models", { status }, signal, (models) => modelTable(models, status));
  const timer = setInterval(() => list.items().some((model) => !model.finished_at) && list.reload(), 2000);
  signal.addEventListener("abort", () => clearInterval(timer));

  const importer = filePicker("label.button", "Import a model", (file) =>
    told.run(async () => {
      const call = { path: "models/import", query: { name: file.name.slice(0, 200) }, file };
      location.hash = `#/models/${(await send(call, { signal })).id}`;
    }, importer),
  );
  const filter = (value) =>
    h(
      "a",
      { href: `#/models${value ? `?status=${value}` : ""}`, ariaCurrent: value === status ? "page" : null },
      value ?? "all",
    );
  return [
    heading("Models", null, importer),
    told,
    h("nav.tabs", { "aria-label": "Status" }, [null, ...STATUSES].map(filter)),
    card(
      null,
      list,
      curl(() => ({ path: "models", query: { status } })),
    ),
  ];
}

function modelTable(models, status) {
  if (!models.length && status) return empty(`No ${status} models`);
  if (!models.length)
    return empty("No models yet", h("a", { href: "#/" }, "Upload a table"), " to fit the first.");
  const columns = [
    ["Model", (model) => h("a", { href: `#/models/${model.id}` }, modelTitle(model)), "name"],
    ["Target", (model) => model.target, "name wide"],
    ["Status", (model) => badge(model.status)],
    ["Created", (model) => moment(model.created_at), "figure wide"],
  ];
  return table("Models", columns, models);
}
