// The offer to add the model that reads words, for any view that needs it.

import { events, get, latest } from "./api.js";
import { count, h } from "./dom.js";
import { follow, patch } from "./live.js";
import { complain } from "./messages.js";
import { write } from "./writing.js";

const LEAST_TIMED = 10; // seconds of work, before its pace says how long the rest takes

// Whether texts and class names can be read. A view that follows the collection is updated when that changes.
export const readsWords = () => Boolean(latest.status?.words);

function duration(seconds) {
  if (seconds < 50) return "under a minute";
  if (seconds < 90 * 60) return `about ${count(Math.round(seconds / 60), "minute")}`;
  return `about ${count(Math.round(seconds / 1800) / 2, "hour")}`;
}

const size = (bytes) => `${Math.ceil(bytes / 1e6).toLocaleString("en")} MB`;

// An element that follows the server by itself, and is hidden once the model is there. Make it once, outside `update`.
// `purpose` starts its heading, as in "Searching by words".
export function modelOffer(signal, purpose) {
  const element = h("section.model-offer", { hidden: true, "aria-label": "The model for words" });
  const [bar, stage] = [h("progress", { "aria-label": "Adding the model" }), h("span.muted")];
  const send = (path, body) => write(path, body, () => {}, { undoable: false });
  let [state, began, pace] = [null, false, null];

  function showProgress({ stage: name, done, total }) {
    if (total) Object.assign(bar, { max: total, value: done });
    else bar.removeAttribute("value");
    if (pace?.name !== name || pace.total !== total) pace = { name, total, done, time: performance.now() };
    const spent = (performance.now() - pace.time) / 1000;
    const left = total && spent > LEAST_TIMED && done > pace.done && `, ${duration((spent * (total - done)) / (done - pace.done))} left`;
    stage.textContent = total ? `${name}: ${done.toLocaleString("en")} of ${total.toLocaleString("en")}${left || ""}` : `${name}…`;
  }

  function offer({ download_bytes: bytes, described, left, seconds, obstacle, error }) {
    const resumed = began || described > 0;
    const download = bytes ? `${size(bytes)} ${resumed ? "are still to be" : "will be"} downloaded, once. ` : "Nothing needs to be downloaded. ";
    const work = `Describing ${described ? "the other " : ""}${count(left, "picture")} should take ${duration(seconds)}, and longer on a slow or busy computer.`;
    const kept = described ? `, with ${count(described, "picture")} done` : "";
    const add = () => send("words/model", { download_bytes: state.download_bytes });
    const title = error ? "Try again" : resumed ? "Continue" : "Add the model";
    return [
      h("h2", {}, `${purpose} needs a model`),
      resumed && !error && h("p", {}, `Adding it stopped before the end${kept}.`),
      (obstacle ?? error) && h("p.trouble", { role: "alert" }, obstacle ?? error),
      h("p", {}, download, left > 0 && work),
      h("p.muted", {}, "It runs on this computer, and no picture leaves it. Your labels stay, and you can go on working."),
      obstacle ? h("button", { onclick: () => update().catch(complain) }, "Check again") : h("button.primary", { onclick: add }, title),
    ];
  }

  const working = () => [
    h("h2", {}, "Adding the model for words"),
    bar,
    stage,
    h("p.muted", {}, "You can go on working, or close this tab. Files that come meanwhile are indexed afterwards."),
    h("button", { onclick: () => send("words/model/pause") }, "Pause"),
  ];

  async function update() {
    state = readsWords() && !latest.status.adding ? { ready: true } : await get("words/model");
    began ||= Boolean(state.working);
    element.hidden = state.ready && !state.working;
    if (state.working) showProgress(state.working);
    if (!element.hidden) patch(element, state.working ? working() : offer(state));
  }

  events.addEventListener("status", ({ detail }) => detail.adding && showProgress(detail.adding), { signal });
  // A try that fails between two looks changes only `tries`.
  follow(signal, update, ({ words, adding, tries, files }) => [words, tries, !adding && files]).catch(complain);
  return element;
}
