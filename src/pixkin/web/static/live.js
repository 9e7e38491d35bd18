// The page shows the present, and acts on what it shows. A view is `async (values, signal) => elements`, and:
//
// - reads inside `follow(signal, update)`, which runs `update` now and after every change of the collection, and
//   draws there with `patch(element, ...children)`, which leaves alone whatever is the same. Make inputs and canvases
//   once, outside `update`. A `Grid` follows by itself, and keeps its place, cursor and selection. It
//   takes out of the selection whatever is not in its list.
// - reads with `get`, or with `slow` (api.js) if the route may take long. On the server that route takes `slow: Slow`.
// - changes things only with `write` (writing.js), and puts what the user saw in the body, so that the server can
//   refuse. For labels, `label` (labelling.js) does that. Errors, repeats, Undo and catching up are then seen to.
// - says things with `toast`, `complain` and `note` (messages.js), which show over a dialog too.
//
// While pictures are being indexed, a note on every view says that it is partial.

import { announce, get, latest } from "./api.js";
import { failure, loading } from "./dom.js";
import { complain, note, reconnected } from "./messages.js";

const POLL = 1000; // milliseconds

const followers = new Set();
const partial = note();
let [outages, away] = [0, false]; // an update may have failed in one, so the end of each brings another update

const isWriting = () => latest.status?.indexing || latest.status?.adding;

// Whatever could alter an answer. The predictions and the fitted space catch up after the counter has risen.
const anything = ({ revision, indexing, learning }) => [revision, !indexing, learning];

// Runs `update` now, and again whenever `on(status)` differs, until `signal` aborts. Runs never overlap. The promise
// is that of the first run; a later one that fails says so, and is tried again on request or at the next change.
export function follow(signal, update, on = anything) {
  let [shown, rested, turn, waiting, retract] = [null, 0, null, null, null];
  const stamp = () => JSON.stringify([outages, latest.status?.started, latest.status && on(latest.status)]);
  async function run() {
    const began = performance.now();
    shown = stamp();
    await update();
    retract?.();
    rested = 2 * performance.now() - began; // indexing gets at least half of the time
  }
  function catchUp(eager) {
    if (eager) rested = 0;
    waiting ??= turn = turn.then(async () => {
      waiting = null;
      if (signal.aborted || shown === stamp() || (isWriting() && performance.now() < rested)) return;
      await run().catch((error) => signal.aborted || (retract = complain(error, retry)));
    });
    return waiting;
  }
  function retry() {
    shown = null;
    catchUp(true);
  }
  if (!signal.aborted) followers.add(catchUp);
  signal.addEventListener("abort", () => (followers.delete(catchUp), retract?.()));
  const first = run();
  turn = first.catch(() => {});
  return first;
}

// As `follow`, for a view that is on the page before its first read. Until one succeeds, a failure takes the place of
// its content, by way of `show(element)`.
export function followOrFail(signal, update, on, show) {
  let arrived = false;
  async function run() {
    try {
      await update();
      arrived = true;
    } catch (error) {
      if (arrived) throw error;
      show(failure(error, () => (show(loading()), run())));
    }
  }
  follow(signal, run, on);
}

// For a view that has failed: the next change of the collection, or the server's return, may be the cure.
export function onChange(signal, retry) {
  let first = true;
  follow(signal, () => (first ? (first = false) : retry()));
}

let [asked, answered] = [0, 0];
async function poll(eager) {
  const mine = ++asked;
  try {
    const status = await get("status");
    if (mine > answered) [answered, latest.status] = [mine, status]; // answers may overtake each other
  } catch (error) {
    away = true;
    partial.hide();
    return announce("status", { error: error.message });
  }
  if (away) [outages, away] = [outages + 1, false];
  reconnected();
  const { indexing } = latest.status;
  announce("status", latest.status);
  if (indexing) partial.show("Still indexing: what you see is partial");
  const caughtUp = Promise.all([...followers].map((catchUp) => catchUp(eager)));
  if (!indexing) caughtUp.then(() => latest.status.indexing || partial.hide());
  if (eager) await caughtUp;
}

// Looks at once, and resolves when every view has caught up.
export const refresh = () => poll(true);

// Resolves after the first look. A hidden tab rests, and catches up when it is shown.
export async function watch() {
  const again = async () => {
    if (!document.hidden) await poll(false);
    setTimeout(again, POLL);
  };
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  await refresh();
  setTimeout(again, POLL);
}

// As `fill`, but an element that is there already, or equal to one that is, stays, with its scroll position and focus.
// So a handler must not rest on anything that its element does not show. A lost focus goes to what took its place.
export function patch(element, ...children) {
  const old = new Set(element.childNodes);
  const focused = [...element.children].findIndex((child) => child.contains(document.activeElement));
  const wanted = children
    .flat(2)
    .filter((child) => child != null && child !== false && child !== "")
    .map((child) => {
      const node = child instanceof Node ? child : new Text(child);
      const kept = old.has(node) ? node : [...old].find((each) => !children.includes(each) && each.isEqualNode(node));
      old.delete(kept);
      return kept ?? node;
    });
  for (const node of old) node.remove();
  wanted.forEach((node, index) => element.childNodes[index] === node || element.insertBefore(node, element.childNodes[index] ?? null));
  if (focused >= 0 && !element.contains(document.activeElement)) {
    const heir = element.children[focused] ?? element.lastElementChild;
    const controls = "a[href], button, input, select, [tabindex]";
    (heir?.matches(controls) ? heir : heir?.querySelector(controls))?.focus({ preventScroll: true });
  }
  return element;
}
