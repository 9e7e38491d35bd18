// The one way to change the collection, and to take a change back.

import { get, newKey, post } from "./api.js";
import { count } from "./dom.js";
import { refresh } from "./live.js";
import { attempt, complain, toast, toastButton } from "./messages.js";

const MOST_REMEMBERED = 200;
const RECENT = 50; // entries of the history, among which one that was just made is sought

// The second click of a double click would land on whatever has taken the place of the first one's target.
let clickWrote = false;
function dropSecondClick(event) {
  if (event.detail === 1) clickWrote = false;
  if (event.detail < 2 || !clickWrote) return;
  event.preventDefault();
  event.stopPropagation();
}
addEventListener("click", dropSecondClick, true);

// This tab's changes, the latest last, as {id, time}. They outlive a reload, and the store keeps what they did.
const made = () => JSON.parse(sessionStorage.getItem("changes") ?? "[]");
const keep = (changes) => sessionStorage.setItem("changes", JSON.stringify(changes.slice(-MOST_REMEMBERED)));

async function remember(id) {
  keep([...made(), { id }]);
  const entry = (await get("history", { limit: RECENT }).catch(() => [])).find((each) => each.id === id);
  keep(made().map((each) => (each.id === id ? { id, time: entry?.time } : each)));
  return { id, time: entry?.time };
}

// Requests that have had no answer, by their text. One that is sent again has the same key, so it counts once.
const unanswered = new Map();

// Sends a change. `done(reply)` runs if it succeeds, also after "Try again", and returns what to tell the user, who is
// offered Undo if the reply names a change. Resolves to whether it succeeded, and never rejects. The options are
// `method`, `undoable`, and `refused(error)`, which runs if the server says no.
export function write(path, body, done = () => {}, options = {}) {
  const { method = "POST", undoable = true, refused = () => {} } = options;
  clickWrote = true;
  const text = JSON.stringify([path, body]);
  const request = unanswered.get(text) ?? { key: newKey() };
  unanswered.set(text, request);
  async function send() {
    let reply;
    try {
      reply = await post(path, body, { method, headers: { "idempotency-key": request.key } });
    } catch (error) {
      const answered = error.status < 500;
      if (answered) (unanswered.delete(text), refused(error));
      request.flight = null;
      complain(error, !answered && (() => write(path, body, done, options)));
      return false;
    }
    const id = undoable && (reply?.undo ?? reply?.change);
    const change = id && (await remember(id));
    for (const [other, { flight }] of unanswered) if (other === text || !flight) unanswered.delete(other); // no repeats now
    const message = done(reply);
    if (message) toast(message, change ? toastButton("Undo", () => undo(change)) : null);
    return true;
  }
  return (request.flight ??= send().finally(() => void refresh()));
}

export const rescan = () => write("rescan", undefined, () => {}, { undoable: false });

// Takes back one entry of the history, {id, time}. After a failure that may pass, it is still the next to undo.
export function undo({ id, time }) {
  const drop = () => keep(made().filter((each) => each.id !== id));
  const told = ({ change, summary, restored, kept }) => {
    drop();
    const later = kept ? `, and left ${count(kept, "later label")} alone` : "";
    if (change) return `Undid “${summary}”${restored ? `: restored ${restored.toLocaleString("en")}` : ""}${later}`;
    return `Nothing is left to undo of “${summary}”: ${kept ? "later changes have replaced it" : "it was undone already"}`;
  };
  return write(`history/${id}/undo`, time && { time }, told, { undoable: false, refused: ({ status }) => status === 404 && drop() });
}

// This tab's latest change. With none, the latest in the history is offered by name, since it may be another's.
export const undoLatest = () =>
  attempt(async () => {
    const outcomes = await Promise.all([...unanswered.values()].map(({ flight }) => flight));
    if (outcomes.includes(false)) return; // the change that was meant has failed, and says so
    const own = made().at(-1);
    if (own) return undo(own);
    const entry = (await get("history", { limit: RECENT })).find(({ kind, undone }) => kind !== "undo" && !undone);
    if (!entry) return toast("There is nothing to undo");
    toast(`This tab has nothing to undo. The latest change was “${entry.summary}”`, toastButton("Undo that", () => undo(entry)));
  });
