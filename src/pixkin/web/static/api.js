// Talking to the server, and the events that tell views to look again.

import { authorised, keyed } from "./access.js";

export const events = new EventTarget();
export const announce = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));
export const latest = { status: null };

async function call(path, options) {
  const reply = await authorised(path, options);
  const body = await reply.json().catch(() => null);
  if (!reply.ok) throw new Error(body?.detail ?? `The server answered with status ${reply.status}.`);
  return body;
}

export function query(values) {
  const text = `${new URLSearchParams(Object.entries(values).filter(([, value]) => value != null && `${value}` !== ""))}`;
  return text && `?${text.replaceAll("%2C", ",")}`;
}

export const get = (path, values = {}) => call(`/api/${path}${query(values)}`);
export const post = (path, body) =>
  call(`/api/${path}`, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) });
export const upload = (file) => call("/api/uploads", { method: "POST", body: file });
export const describeApi = () => call("/openapi.json");
export const thumbnail = (id) => keyed(`/api/images/${id}/thumbnail`);
export const preview = (id) => keyed(`/api/images/${id}/preview`);

// A list that arrives whole, as a loader of pages.
export function paged(promise) {
  return async (offset, limit) => {
    const { total, items } = await promise;
    return { total, items: items.slice(offset, offset + limit) };
  };
}
