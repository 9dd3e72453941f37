// One model: its progress, why it ended without a result, or its tabs.
import { modelPath, send } from "../api.js";
import { curl } from "../curl.js";
import { h } from "../dom.js";
import { counted, modelTitle, moment, percent } from "../format.js";
import { badge, card, deleteButton, empty, heading, outcome } from "../widgets.js";
import { curvesTab, selectionTab } from "./curves.js";
import { exportTab } from "./exports.js";
import { predictTab } from "./predict.js";
import { summaryTab } from "./summary.js";

const TABS = new Map(
  Object.entries({
    summary: summaryTab,
    curves: curvesTab,
    selection: selectionTab,
    predict: predictTab,
    export: exportTab,
  }),
);

export async function modelView({ id, tab, query, signal, reload }) {
  const [model, told] = [await send({ path: modelPath(id) }, { signal }), outcome()];
  const { summary } = model;
  const facts = [
    !summary && model.finished_at && badge(model.status),
    summary && `${summary.family}, by ${summary.method}`,
    summary && counted(summary.rows, "row"),
    moment(model.created_at),
    model.dataset_id ? h("a", { href: `#/datasets/${model.dataset_id}` }, "Dataset") : "Imported",
  ];
  const remove = deleteButton(
    told,
    "model",
    "Calls that use its id will fail.",
    modelPath(model.id),
    "#/models",
  );
  const top = [heading(modelTitle(model), facts, remove), told];
  if (!model.finished_at) return [top, progress(model, signal, reload)];
  if (!summary) return [top, ended(model)];

  const current = TABS.has(tab) ? tab : "summary";
  const link = (name) =>
    h("a", { href: `#/models/${id}/${name}`, ariaCurrent: name === current ? "page" : null }, name);
  const tabs = h("nav.tabs", { "aria-label": "Model" }, [...TABS.keys()].map(link));
  return [top, tabs, await TABS.get(current)(model, signal, query)];
}

function progress(model, signal, reload) {
  const [bar, stage, told] = [
    h("progress", { "aria-label": "Fit" }),
    h("strong", { role: "status" }),
    outcome(),
  ];
  const [detail, lost] = [h("span.hint"), outcome()];
  const poll = { path: modelPath(model.id), headers: { Prefer: "wait=1" } };

  function show({ status, progress, queue_position: position }) {
    const queued = status === "queued";
    const words = queued ? "Waiting for a worker" : `Fitting: ${progress.stage}`;
    if (stage.textContent !== words) stage.textContent = words;
    detail.textContent = queued ? position && `Number ${position} in the queue` : percent(progress.fraction);
    if (queued) bar.removeAttribute("value");
    else bar.value = progress.fraction;
  }

  async function follow() {
    while (!signal.aborted) {
      await lost.run(async () => {
        const now = await send(poll, { signal }).catch((error) => {
          if (["not_found", "unauthorized"].includes(error.code)) return { finished_at: true };
          throw error;
        });
        if (now.finished_at) reload();
        else show(now);
      });
      if (!lost.hidden) await new Promise((resume) => setTimeout(resume, 2000));
    }
  }

  show(model);
  follow();
  const cancel = told.button("button", "Cancel the fit", () =>
    send({ method: "POST", path: modelPath(model.id, "/cancel") }),
  );
  const command = curl(() => ({ ...poll, headers: { Prefer: "wait=60" } }));
  return card(null, h("div.row.apart", {}, stage, detail), bar, lost, told, h("div", {}, cancel), command);
}

function ended({ error, dataset_id: dataset }) {
  return h(
    "section.card.centred",
    {},
    empty(error ? "The fit failed" : "The fit was cancelled", error?.message),
    h("a.button", { href: `#/datasets/${dataset}` }, "Back to the dataset"),
  );
}
