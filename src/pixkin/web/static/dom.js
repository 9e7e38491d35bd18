// Building elements. Text only ever goes in as text nodes and attribute values, never as markup.

export function h(tag, properties = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const element = document.createElement(name || "div");
  element.classList.add(...classes);
  for (const [key, value] of Object.entries(properties)) {
    if (key.startsWith("on")) element.addEventListener(key.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(key, value === true ? "" : value);
  }
  return fill(element, ...children);
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(2).filter((child) => child != null && child !== false && child !== ""));
  return element;
}

const ICONS = {
  search: "M11 4a7 7 0 1 0 0 14 7 7 0 0 0 0-14M21 21l-5-5",
  teach: "M3 4h8l10 10-7 7L3 11zM7.5 8v.01",
  tree: "M9 3h6v5H9zM3 16h6v5H3zM15 16h6v5h-6zM12 8v4M6 16v-4h12v4",
  map: "M4 3v17h17M9 14v.01M12 9v.01M16 13v.01M18 6v.01M13 16v.01",
  duplicates: "M9 9h11v11H9zM15 9V4H4v11h5",
  large: "M3 4h18v16H3zM3 12h18M9 4v16M15 4v16",
  audit: "M12 3l8 3v6c0 4-3 8-8 9-5-1-8-5-8-9V6zM9 12l2 2 4-4",
  history: "M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18M12 7v5l3 3",
  previous: "M15 5l-7 7 7 7",
  next: "M9 5l7 7-7 7",
  docs: "M8 7l-5 5 5 5M16 7l5 5-5 5",
  upload: "M12 16V4M7 9l5-5 5 5M4 16v4h16v-4",
  download: "M12 4v12M7 11l5 5 5-5M4 16v4h16v-4",
  plus: "M12 5v14M5 12h14",
  minus: "M5 12h14",
  close: "M6 6l12 12M18 6L6 18",
  check: "M5 12l5 5 9-10",
  open: "M14 4h6v6M10 20H4v-6M20 4l-6 6M4 20l6-6",
  theme: "M20 14A8 8 0 0 1 10 4a8 8 0 1 0 10 10",
  rescan: "M20 12a8 8 0 1 1-3-6.2M20 4v4h-4",
  undo: "M9 14L4 9l5-5M4 9h10a5 5 0 0 1 0 11h-3",
  lasso: "M7 16c-2.5-1-4-3-4-5 0-4 4-7 9-7s9 3 9 6-4 7-9 7h-2M8 15a2 2 0 1 0 0 4 2 2 0 0 0 0-4M8 19l-1 3",
  warning: "M12 4l10 17H2zM12 10v5M12 18v.01",
  picture: "M3 4h18v16H3zM3 17l6-6 5 5 2-2 5 5M16 8v.01",
};

export function icon(name) {
  const [svg, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  svg.setAttribute("viewBox", "0 0 24 24");
  svg.setAttribute("aria-hidden", "true");
  path.setAttribute("d", ICONS[name]);
  svg.append(path);
  return svg;
}

export const iconButton = (name, label, onclick, more = {}) =>
  h("button.icon", { type: "button", title: label, "aria-label": label, onclick, ...more }, icon(name));

export function picture(source, alt = "") {
  const image = h("img", { src: source, alt, draggable: "false", decoding: "async" });
  image.onerror = () => image.replaceWith(h(".absent", { title: "This file cannot be read now" }, icon("picture")));
  return image;
}

export function choice(label, options, value, onchange) {
  const entries = options.map(([key, text]) => h("option", { value: key, selected: `${key}` === `${value ?? ""}` }, text));
  return h("select", { "aria-label": label, onchange: (event) => onchange(event.target.value) }, entries);
}

// Marks a link as that of the open page, or as not.
export function current(element, active) {
  element.setAttribute("aria-current", Boolean(active) && "page");
  return element;
}

export const notice = (name, title, text, ...actions) =>
  h(".notice", {}, icon(name), h("h2", {}, title), h("p", {}, text), actions);
export const loading = (text = "") => h(".notice", { role: "status" }, h(".spinner"), h("p", {}, text));
export const failure = (error, retry) =>
  notice("warning", "That did not work", error.message, h("button", { onclick: retry }, "Try again"));

export const count = (number, noun) => `${number.toLocaleString("en")} ${number === 1 ? noun : `${noun.replace(" or ", "s or ")}s`}`;
export const fileName = (path) => path.split(/[\\/]/).at(-1);
export const percent = (share) => `${Math.round(100 * share)}%`;
// A confidence or an expected share, which must not round up to a promise.
export const sureness = (chance) => percent(Math.min(chance, 0.99));
export const megabytes = (bytes) => (bytes < 1e6 ? `${Math.ceil(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`);
