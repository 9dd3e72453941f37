// The plots: each term's curve, and how the terms were selected.
import { modelPath } from "../api.js";
import { h } from "../dom.js";
import { plot } from "../plot.js";
import { card, matching, pages } from "../widgets.js";
import { nothingSelected } from "./summary.js";

export function curvesTab({ id, summary }, signal, query) {
  const draw = (name, view) => {
    const path = modelPath(id, `/components/${encodeURIComponent(name)}`);
    return plot(path, { view }, `${view ? "Levels" : "Effect"} of ${name}`, name, signal);
  };
  const address = (term) => `#/models/${id}/curves?${new URLSearchParams({ term })}`;

  if (query.has("term")) {
    const name = query.get("term");
    const hasLevels = summary.terms.some((term) => term.name === name && term.kind === "smooth");
    return [
      h("a", { href: `#/models/${id}/curves` }, "← All curves"),
      h("div.plots.pair", {}, draw(name), hasLevels && draw(name, "levels")),
    ];
  }
  if (!summary.selected.length) return card(null, nothingSelected(summary));

  // A plot is made once, so that searching does not fetch it again.
  const figures = new Map();
  function figure(name) {
    if (!figures.has(name)) {
      const more = h(
        "a.button.small.quiet",
        { href: address(name), "aria-label": `Details of ${name}` },
        "Details",
      );
      figures.set(name, draw(name));
      figures.get(name).querySelector("figcaption .row").prepend(more);
    }
    return figures.get(name);
  }
  const search = h("input", { type: "search", placeholder: "Find a term", "aria-label": "Find a term" });
  const none = () =>
    h(
      "p.hint",
      {},
      "No selected term matches. ",
      h("a", { href: address(search.value) }, "Look among the others"),
    );
  const list = pages(12, (names) => (names.length ? h("div.plots", {}, names.map(figure)) : none()));
  search.oninput = () => list.show(matching(summary.selected, search.value), 0);
  list.show(summary.selected);
  return [summary.selected.length > 6 && h("div.row", {}, search), list];
}

export function selectionTab({ id }, signal) {
  return h(
    "div.plots.pair",
    {},
    plot(modelPath(id, "/components"), {}, "Map of the selected terms by resolution level", "levels", signal),
    plot(modelPath(id, "/path"), {}, "Loss and number of terms at each threshold", "path", signal),
  );
}
