import { download, send } from "./api.js";
import { curl } from "./curl.js";
import { fill, h } from "./dom.js";
import { outcome } from "./widgets.js";

const PIXELS_A_POINT = 1.15;

/** A plot from the API, drawn for the room it has, once it is about to be seen. */
export function plot(path, query, description, fileName, signal) {
  const [frame, told] = [h("div.frame", { ariaBusy: "true" }), outcome()];
  const call = (format, width) => ({ path, query: { ...query, format, width } });
  let drawnFor = 0;

  async function draw() {
    const width = Math.min(Math.max(20 * Math.round(frame.clientWidth / PIXELS_A_POINT / 20), 300), 1600);
    if (!frame.isConnected || Math.abs(width - drawnFor) < 0.2 * width) return;
    drawnFor = width;
    await told.run(async () => {
      const src = URL.createObjectURL(await send(call("svg", width), { as: "blob", signal }));
      signal.addEventListener("abort", () => URL.revokeObjectURL(src));
      if (width === drawnFor) fill(frame, h("img", { src, alt: description }));
    });
    frame.ariaBusy = "false";
  }

  const resized = new ResizeObserver(draw);
  const near = new IntersectionObserver(
    (entries) => entries.some((entry) => entry.isIntersecting) && resized.observe(frame),
    { rootMargin: "400px" },
  );
  near.observe(frame);
  signal.addEventListener("abort", () => [near, resized].forEach((observer) => observer.disconnect()));

  const save = (format) =>
    told.button("button.small.quiet", format.toUpperCase(), () =>
      download(call(format), `${fileName}.${format}`),
    );
  const tools = h(
    "div.row",
    { role: "group", "aria-label": `Download: ${description}` },
    save("svg"),
    save("png"),
  );
  return h(
    "figure.card.plot",
    {},
    frame,
    told,
    h(
      "figcaption",
      {},
      curl(() => call("png"), "plot.png"),
      tools,
    ),
  );
}
