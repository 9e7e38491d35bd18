// The colours of classes and branches.

const COLOURS = ["#4f7df5", "#f08a24", "#22a873", "#e0509a", "#9466e8", "#c9a50a", "#17aec4", "#e5484d", "#86b817", "#a8734b"];
const GREY = "#9aa3ad";

// Past the first ten, hues go round by the golden angle, so that no group is grey like the pictures without one.
export function colourOf(group) {
  if (group < COLOURS.length) return COLOURS[group] ?? GREY;
  const channel = (turn) => Math.round((group % 2 ? 110 : 165) + 90 * Math.cos(2.39996 * group + (2 * Math.PI * turn) / 3));
  return `#${[0, 1, 2].map((turn) => channel(turn).toString(16).padStart(2, "0")).join("")}`;
}

// Gives each name a colour, which it keeps while others come and go.
export function palette() {
  const given = new Map();
  return (name) => {
    if (!given.has(name)) given.set(name, colourOf(given.size));
    return given.get(name);
  };
}
