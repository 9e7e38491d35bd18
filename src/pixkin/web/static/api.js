// Talking to the server. live.js says how a view uses it.

import { authorised, keyed } from "./access.js";
import { count, percent } from "./dom.js";
import { note } from "./messages.js";

const PATIENCE = 400; // milliseconds before a wait is worth a word

export const events = new EventTarget();
export const announce = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));
export const latest = { status: null };

// Lists hold pictures, tiles or both, and a count of them says which.
export const countListed = (number) => count(number, latest.status?.noun ?? "picture");

// An error has the `status` of the refusal, or none if the server did not answer.
async function call(path, options) {
  const reply = await authorised(path, options);
  const body = await reply.json().catch(() => null);
  if (reply.ok) return { body, accepted: reply.status === 202 };
  throw Object.assign(new Error(body?.detail ?? `The server answered with status ${reply.status}.`), { status: reply.status });
}

export function query(values) {
  const text = `${new URLSearchParams(Object.entries(values).filter(([, value]) => value != null && `${value}` !== ""))}`;
  return text && `?${text.replaceAll("%2C", ",")}`;
}

const send = (path, { values = {}, body, method = body ? "POST" : "GET", headers, signal }) =>
  call(`/api/${path}${query(values)}`, {
    method,
    signal,
    headers: { ...headers, ...(body && { "content-type": "application/json" }) },
    body: JSON.stringify(body),
  });
const bodyOf = ({ body }) => body;

// crypto.randomUUID is absent where the page is served by plain HTTP to another machine.
export const newKey = () => crypto.getRandomValues(new BigUint64Array(2)).join("-");

export const get = (path, values) => send(path, { values }).then(bodyOf);
export const post = (path, body, options) => send(path, { method: "POST", body, ...options }).then(bodyOf);
// Exact copies share an id, so an address names a listed picture by its id and its file's key.
export const reference = ({ id, file }) => (file ? `${id}-${file}` : `${id}`);
export const idOf = (named) => parseInt(named) || 0;
export const details = (named) => get(`images/${idOf(named)}`, { file: named.split("-")[1] });

export const upload = (file) => call("/api/uploads", { method: "POST", body: file }).then(bodyOf);
export const describeApi = () => call("/openapi.json").then(bodyOf);
export const thumbnail = (id) => keyed(`/api/images/${id}/thumbnail`);
export const preview = (id) => keyed(`/api/images/${id}/preview`);

// A read that may take long: a GET with `values`, or a POST of `body`. `doing` is shown meanwhile, with the progress.
// The server runs one at a time for each route, and never starts one whose `signal` has aborted before its turn.
export async function slow(path, { doing, signal, ...request }) {
  const headers = { "pixkin-ticket": newKey() };
  const wait = note();
  const timer = setTimeout(() => wait.show(`${doing}…`), PATIENCE);
  try {
    for (;;) {
      const { body, accepted } = await send(path, { ...request, headers, signal });
      if (!accepted) return body;
      const { stage, done, total } = body.working; // the server has waited a moment, so there is no need to here
      const progress = stage === "Starting" ? "The first time takes longest." : total ? `${stage}: ${percent(done / total)}` : stage;
      wait.show(`${doing}… ${progress}`);
    }
  } finally {
    clearTimeout(timer);
    wait.hide();
  }
}
