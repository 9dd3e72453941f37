// The router. A view is an async function of the address's parts and a signal that aborts when it is left.
import { fill, h } from "./dom.js";
import { datasetView } from "./views/dataset.js";
import { homeView } from "./views/home.js";
import { modelView } from "./views/model.js";
import { modelsView } from "./views/models.js";
import { empty } from "./widgets.js";

const main = document.querySelector("main");
let current = new AbortController();

async function route() {
  current.abort();
  const { signal } = (current = new AbortController());
  const [path, search] = location.hash.split("?");
  const [, section, id, tab] = path.split("/");
  const [inModels, query] = [section === "models", new URLSearchParams(search)];
  const view = inModels
    ? id
      ? modelView
      : modelsView
    : section === "datasets" && id
      ? datasetView
      : homeView;
  for (const link of document.querySelectorAll("[data-section]")) {
    link.ariaCurrent = (link.dataset.section === "models") === inModels ? "page" : null;
  }
  main.ariaBusy = "true";
  const content = await view({ id, tab, query, signal, reload: route }).catch(failure);
  if (signal.aborted) return;
  const fromTabs = document.activeElement.closest(".tabs");
  fill(main, content).ariaBusy = "false";
  document.title = `${main.querySelector("h1").textContent} · mrgl`;
  const focus = (fromTabs && main.querySelector(".tabs [aria-current]")) || main;
  focus.focus({ preventScroll: true });
  scrollTo(0, 0);
}

function failure(error) {
  const gone = error.code === "not_found";
  const action = gone
    ? h("a.button", { href: "#/" }, "Go to the start")
    : h("button", { onclick: route }, "Try again");
  const message = gone ? "It may have been deleted, or the address may be mistyped." : error.message;
  return [
    h("h1.unseen", {}, gone ? "Not found" : "Error"),
    h(
      "section.card.centred",
      { role: "alert" },
      empty(gone ? "This is not here" : "This cannot be shown", message),
      action,
    ),
  ];
}

// A file that is dropped beside its target would otherwise replace the page.
for (const event of ["dragover", "drop"]) {
  addEventListener(event, (drag) => drag.dataTransfer.types.includes("Files") && drag.preventDefault());
}
addEventListener("hashchange", route);
route();
