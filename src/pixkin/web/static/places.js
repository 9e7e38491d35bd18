// The user's place in a view. Back and reload return to it, and the focus is never left on nothing.

import { events } from "./api.js";

const MOST_KEPT = 100;

// A link starts its view at the top. Only Back, Forward and a reload announce no details of their route.
let returning = performance.getEntriesByType("navigation")[0]?.type !== "navigate";
events.addEventListener("route", ({ detail }) => detail?.drawn || (returning = !detail));

const stored = () => new Map(JSON.parse(sessionStorage.getItem("places") ?? "[]"));

function keyOf(name) {
  const values = new URLSearchParams(location.search);
  values.delete("view"); // the details open over the same page
  return `${name} ${location.pathname === "/" ? "/search" : location.pathname}?${values}`;
}

// Stores `read()` under `name` when this view is left. Returns what was stored, if the user is coming back to it.
export function keepPlace(name, signal, read) {
  let key = keyOf(name);
  function save() {
    const places = stored();
    places.delete(key);
    sessionStorage.setItem("places", JSON.stringify([...places, [key, read()]].slice(-MOST_KEPT)));
  }
  events.addEventListener("route", ({ detail }) => detail?.drawn && (key = keyOf(name)), { signal });
  addEventListener("pagehide", save, { signal });
  signal.addEventListener("abort", save);
  return returning ? stored().get(key) : null;
}

// Keeps the position of a view's `.scroll`, whose content may come later than the view.
export function keepScroll(main, signal) {
  const scroller = () => main.querySelector(".scroll");
  const top = keepPlace("scroll", signal, () => scroller()?.scrollTop);
  if (!top) return;
  const watcher = new MutationObserver(restore);
  function restore() {
    const element = scroller();
    if (element) element.scrollTop = top;
    if (element?.scrollTop) watcher.disconnect();
  }
  watcher.observe(main, { subtree: true, childList: true });
  signal.addEventListener("abort", () => watcher.disconnect());
  restore();
}

// Puts the focus where the keys of the view work.
export const focusView = () =>
  ["dialog[open]", "main .grid", "main [tabindex='0']", "main .scroll", "main"].some((selector) => {
    const element = document.querySelector(selector);
    if (element && !element.hasAttribute("tabindex")) element.tabIndex = -1;
    element?.focus({ preventScroll: true });
    return element && document.activeElement === element;
  });

// Takes the focus in whenever its element goes, hides or is disabled. `main` holds it only until there is a better place.
export function keepFocus() {
  const check = () => document.activeElement?.matches("body, main, :disabled, [hidden], [hidden] *") && focusView();
  new MutationObserver(check).observe(document.body, { subtree: true, childList: true, attributeFilter: ["hidden", "disabled", "open"] });
}
