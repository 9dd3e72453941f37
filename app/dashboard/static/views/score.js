// Predict a whole table, and download the CSV.
import { download, modelPath, send } from "../api.js";
import { curl } from "../curl.js";
import { fill, h } from "../dom.js";
import { counted, datasetTitle } from "../format.js";
import { chooser, field, outcome, select } from "../widgets.js";

const FILE_NAME = "predictions.csv";

export async function scoreCard(model, signal) {
  const { datasets } = await send({ path: "datasets", query: { limit: 200 } }, { signal });
  const stored = datasets.map((each) => [each.id, `${datasetTitle(each)} (${counted(each.rows, "row")})`]);
  const own = stored.find(([id]) => id === model.dataset_id)?.[0] ?? "";
  const source = select([["", "A file from this device"], ...stored], { value: own });
  const file = h("input", { type: "file" });
  const [fileField, idField, told] = [field("File", file), h("div"), outcome()];
  const contributions = h("input", { type: "checkbox" });
  const intervals = [
    ["", "None"],
    ["confidence", "For the mean"],
    ["prediction", "For a new outcome"],
  ];
  const interval = select(intervals, { disabled: model.summary.method !== "auto" });
  let id = { value: "" };

  const call = () => ({
    path: modelPath(model.id, "/predict"),
    query: { ids: id.value, contributions: contributions.checked, interval: interval.value },
    headers: { Accept: "text/csv" },
    ...(source.value
      ? { json: { dataset_id: source.value } }
      : { file: file.files[0] ?? { name: "table.csv" } }),
  });
  const command = curl(call, FILE_NAME);

  async function chooseSource() {
    const chosen = source.value;
    [fileField.hidden, file.required] = [Boolean(chosen), !chosen];
    const typed = h("input", { placeholder: "Optional" });
    fill(idField, field("Id column to carry", (id = typed)));
    if (!chosen) return;
    const { columns } = await send({ path: `datasets/${chosen}` }, { signal });
    if (chosen !== source.value) return;
    const { element, control } = chooser(
      columns.map((column) => column.name),
      "None",
    );
    fill(idField, field("Id column to carry", element));
    id = control;
  }

  source.onchange = () => told.run(chooseSource).then(command.refresh);
  await told.run(chooseSource);
  return h(
    "form.card",
    { oninput: command.refresh, onsubmit: told.submit(() => download(call(), FILE_NAME, { signal })) },
    h("h2", {}, "Predict a table"),
    h("div.fields", {}, field("Table", source), fileField, idField, field("95% interval", interval)),
    h(
      "div.row",
      {},
      h("button.primary", {}, "Download predictions"),
      h("label.row", {}, contributions, "With contributions"),
    ),
    told,
    command,
  );
}
