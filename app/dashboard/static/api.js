// A call is { path, method, query, headers, json, file }. The same object is sent, and shown as curl.
import { ask } from "./dialogs.js";
import { h } from "./dom.js";

const KEY = "mrgl-key";
let askingForKey = null;

export class Problem extends Error {
  constructor(message, code) {
    super(message);
    this.code = code;
  }
}

export const hasKey = () => sessionStorage.getItem(KEY) !== null;

export const modelPath = (id, rest = "") => `models/${encodeURIComponent(id)}${rest}`;

export const methodOf = (call) => call.method ?? (call.json || call.file ? "POST" : "GET");

export function urlOf({ path, query = {} }) {
  const url = new URL(`v1/${path}`, document.baseURI);
  for (const [name, values] of Object.entries(query)) {
    for (const value of [values].flat()) if (value || value === 0) url.searchParams.append(name, value);
  }
  return url.href;
}

/** The reply's JSON, or with `as: "blob"` its bytes. This is XMLHttpRequest since fetch cannot report an upload. */
export async function send(call, options = {}) {
  for (;;) {
    const key = sessionStorage.getItem(KEY);
    const { status, response } = await exchange(call, key, options);
    if (status === 401) {
      if (key === sessionStorage.getItem(KEY)) await askForKey(key !== null);
    } else if (status >= 400) {
      const problem = await response
        .text()
        .then(JSON.parse)
        .catch(() => ({}));
      throw new Problem(problem.detail ?? `The service answered with status ${status}.`, problem.code);
    } else {
      const result = options.as === "blob" || status === 204 ? response : JSON.parse(await response.text());
      options.signal?.throwIfAborted();
      return result;
    }
  }
}

export async function download(call, name, options) {
  const href = URL.createObjectURL(await send(call, { ...options, as: "blob" }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function exchange(call, key, { signal, onUpload }) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    const request = new XMLHttpRequest();
    const abort = () => request.abort();
    request.open(methodOf(call), urlOf(call));
    request.responseType = "blob";
    const headers = { ...call.headers, ...(key && { Authorization: `Bearer ${key}` }) };
    for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
    if (onUpload) request.upload.onprogress = (event) => onUpload(event.loaded / event.total);
    request.onload = () => resolve(request);
    request.onerror = () => reject(new Problem("The service cannot be reached. Is it running?", "offline"));
    request.onabort = () => reject(new DOMException("The view was left.", "AbortError"));
    request.onloadend = () => signal?.removeEventListener("abort", abort);
    signal?.addEventListener("abort", abort);
    request.send(call.json ? JSON.stringify(call.json) : call.file);
  });
}

/** Calls that are refused together share one question. */
function askForKey(wasWrong) {
  askingForKey ??= (async () => {
    const input = h("input", { type: "password", required: true, pattern: "[ -~]+", autocomplete: "off" });
    const given = await ask("This service needs its key", "Continue", [
      wasWrong && h("p.problem", { role: "alert" }, "That key was not accepted."),
      h("label.field", {}, "API key", input),
      h("p.hint", {}, "It is the value of MRGL_API_KEY, and is kept only until this tab is closed."),
    ]);
    askingForKey = null;
    if (!given) throw new Problem("Nothing can be shown without the service's key.", "unauthorized");
    sessionStorage.setItem(KEY, input.value.trim());
  })();
  return askingForKey;
}
