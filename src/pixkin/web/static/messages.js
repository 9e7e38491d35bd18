// What the page says: a toast for what happened, and notes for what is going on. Both show over a dialog too.

import { fill, h, iconButton } from "./dom.js";

const TOAST_TIME = 7000; // milliseconds

const [toastBox, notes] = [h(".toast", { hidden: true }), h(".notes", { role: "status" })];
const box = h(".messages", {}, notes, toastBox);
export const messages = h("div", {}, box);

// Everything outside a modal dialog is dimmed and inert, so the messages move into it.
const place = () => {
  const parent = document.querySelector("dialog[open]") ?? messages;
  if (box.parentNode !== parent) parent.append(box);
};
new MutationObserver(place).observe(document.documentElement, { subtree: true, attributeFilter: ["open"] });

let timer;
let outage = null; // what to do about the error on show once the server answers again
const dismiss = () => (toastBox.hidden = true);

function show(role, ...children) {
  clearTimeout(timer);
  place();
  toastBox.setAttribute("role", role);
  fill(toastBox, ...children).hidden = false;
}

export const toastButton = (title, action) => h("button", { onclick: () => (dismiss(), action()) }, title);

export function toast(message, ...actions) {
  show("status", h("span", {}, message), actions);
  timer = setTimeout(dismiss, TOAST_TIME);
}

// An error stays until it is closed or something else is said. With `retry`, it offers to try again.
// Returns a function that takes it back, if it is still on show.
export function complain(error, retry) {
  if (error.name === "AbortError") return () => {}; // the user has moved on
  const words = h("span", {}, error.message);
  show("alert", words, retry && toastButton("Try again", retry), iconButton("close", "Dismiss", dismiss));
  const retract = () => words.isConnected && dismiss();
  const reword = () => (words.textContent = "pixkin is back. It was not answering, so the last step may not have been done.");
  outage = error.away && (retry ? reword : retract);
  return retract;
}

export function reconnected() {
  if (outage) outage();
  outage = null;
}

// Runs an action, and shows its error if it has one.
export const attempt = (action) => Promise.resolve().then(action).catch((error) => complain(error, () => attempt(action)));

// A line with a spinner, which stays from `show(text)` until `hide()`.
export function note() {
  const words = h("span");
  const element = h(".note.busy", {}, h(".spinner"), words);
  const show = (text) => {
    if (words.textContent !== text) words.textContent = text;
    if (!element.parentNode) notes.append(element);
  };
  return { show, hide: () => element.remove() };
}
