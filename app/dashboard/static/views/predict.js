// Try one row, and see what each term adds.
import { modelPath, send } from "../api.js";
import { curl } from "../curl.js";
import { fill, h } from "../dom.js";
import { cell, number } from "../format.js";
import { card, chooser, field, notices, outcome, table } from "../widgets.js";
import { scoreCard } from "./score.js";

const MOST_TERMS = 15;
const SCALES = { identity: "", log: " on the log scale", logit: " in log odds" };

export async function predictTab(model, signal) {
  const { summary, inputs } = model;
  const controls = inputs.map(controlFor);
  const interval = summary.method === "auto" && (summary.family === "gaussian" ? "prediction" : "confidence");
  const call = () => ({
    path: modelPath(model.id, "/predict"),
    query: { contributions: true, interval },
    json: {
      rows: [
        Object.fromEntries(inputs.map((input, at) => [input.name, valueOf(input, controls[at].control)])),
      ],
    },
  });
  const [result, told, command] = [h("div.stack"), outcome(), curl(call)];
  let [latest, timer] = [new AbortController(), 0];

  async function predict() {
    latest.abort();
    const own = (latest = new AbortController());
    command.refresh();
    await told.run(async () =>
      fill(result, answer(model, await send(call(), { signal: own.signal }), interval)),
    );
    result.hidden = !told.hidden;
  }

  function later() {
    clearTimeout(timer);
    timer = setTimeout(predict, 200);
  }

  const fields = inputs.map((input, at) => field(input.name, controls[at].element, hintFor(input)));
  const form = h(
    "form.fields.inputs",
    { oninput: later, onsubmit: (event) => event.preventDefault() },
    fields,
  );
  const advice = inputs.length ? "An empty field is a missing cell." : "This model needs no column.";
  const [score] = await Promise.all([scoreCard(model, signal), predict()]);
  return [
    h(
      "div.split.even",
      {},
      card("Try a row", form, h("p.hint", {}, advice), command),
      card("Prediction", told, result),
    ),
    score,
  ];
}

function hintFor({ range, role }) {
  const [low, high] = (range ?? []).map((end) => h("span.whole", {}, cell(end)));
  return range ? [low, " to ", high] : role !== "feature" && role;
}

function controlFor({ type, role, range, categories }) {
  if (categories) return chooser(categories, "(missing)", { value: categories[0] });
  const value = range ? middle(type, ...range) : role === "exposure" ? 1 : 0;
  const control = h("input", { value, autocomplete: "off", spellcheck: false });
  return { element: control, control };
}

/** A round value near the middle of the training range. */
function middle(type, low, high) {
  if (type === "date" || low === high) return high;
  const digits = 1 - Math.floor(Math.log10(high - low));
  const whole = Number.isInteger(low) && Number.isInteger(high) && high - low > 2;
  const value = low / 2 + high / 2;
  return digits > 20 ? +value.toPrecision(3) : +value.toFixed(whole ? 0 : Math.max(digits, 0));
}

/** Text that is no number is sent as it is, and the service reads it or says why not. */
function valueOf({ type }, { value }) {
  if (!value.trim()) return null;
  return type === "number" && Number.isFinite(+value) ? +value : value;
}

function answer({ summary, target }, reply, interval) {
  const all = Object.entries(reply.contributions).map(([name, [value]]) => ({ name, value }));
  all.sort((one, other) => Math.abs(other.value) - Math.abs(one.value));
  const [shown, rest] = [all.slice(0, MOST_TERMS), all.slice(MOST_TERMS)];
  if (rest.length)
    shown.push({ name: `${rest.length} others`, value: rest.reduce((sum, { value }) => sum + value, 0) });
  const largest = Math.max(...shown.map(({ value }) => Math.abs(value))) || 1;
  const bar = ({ value }) =>
    h(
      "span.swing",
      {},
      h(value < 0 ? "span.down" : "span.up", { style: { width: `${(50 * Math.abs(value)) / largest}%` } }),
    );
  const columns = [
    ["Term", ({ name }) => name, "name"],
    [h("span.unseen", {}, "Size"), bar, "grow"],
    ["Adds", ({ value }) => `${value > 0 ? "+" : ""}${number(value, 3)}`, "figure"],
  ];
  const what =
    summary.link === "logit" ? `probability that ${target} is ${summary.positive_class ?? 1}` : target;
  const covers = interval === "prediction" ? "a new outcome" : "the mean";
  return [
    h(
      "div",
      { role: "status" },
      h("p.answer", {}, h("strong", {}, number(reply.predictions[0])), h("span", {}, what)),
      reply.lower &&
        h("p.hint", {}, `95% interval for ${covers}: ${number(reply.lower[0])} to ${number(reply.upper[0])}`),
    ),
    notices(reply.warnings.map((warning) => warning.message)),
    shown.length > 0 && table("Contributions", columns, shown),
    h("p.hint", {}, `Terms add to an intercept of ${number(reply.intercept)}${SCALES[summary.link]}.`),
  ];
}
