// The address holds all of a view's state, so that every view has a URL and Back works.

import { announce, query, reference } from "./api.js";
import { h } from "./dom.js";

export const parameters = () => Object.fromEntries(new URLSearchParams(location.search));
export const numbers = (text) => (text ? text.split(",").map(Number) : []);

// Whether the page shows matches, and not a plain list.
export const isSearching = () => location.pathname === "/search" && ["like", "upload", "text"].some((key) => parameters()[key]);

// With `drawn`, the view shows the new address already, and is not made anew.
export function go(path, values = {}, { replace = false, drawn = false } = {}) {
  history[replace ? "replaceState" : "pushState"]({ ours: !replace }, "", path + query(values));
  announce("route", { drawn });
}

export const change = (values, options) => go(location.pathname, { ...parameters(), ...values }, options);
export const openDetail = (item) => change({ view: reference(item) });

export function link(tag, path, values, ...children) {
  const onclick = (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(path, values);
  };
  return h(tag, { href: path + query(values), onclick }, children);
}

addEventListener("popstate", () => announce("route"));
