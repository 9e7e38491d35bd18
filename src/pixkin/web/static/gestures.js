// What mouse, wheel, fingers and keys do to a surface that pans and zooms. Points are [x, y] in CSS pixels from its
// top left corner. The surface needs a tabindex, and `touch-action: none`.

const STEP = 60; // pixels for one press of an arrow key
const SLIP = 4; // pixels that a pointer may move in a click
const WHEEL = 400; // pixels of scrolling that zoom by a factor of e
const LINE = 33; // pixels, for a wheel that counts in lines
export const ZOOM_STEP = 1.4;

// `move(right, down)` and `zoom(factor, point)` change the view, and `click(point)` is optional. So is
// `stroke(point, event)`, which may take a drag over by returning {move(point), end(), cancel()}.
export function listenForGestures(surface, { move, zoom, click = () => {}, stroke = () => null }) {
  const pointers = new Map();
  let [taken, travelled] = [null, 0];
  const pointOf = ({ clientX, clientY }) => {
    const { left, top } = surface.getBoundingClientRect();
    return [clientX - left, clientY - top];
  };
  const middle = () => [0, 1].map((axis) => [...pointers.values()].reduce((sum, point) => sum + point[axis], 0) / pointers.size);
  const spread = () => {
    const [first, second] = pointers.values();
    return Math.hypot(first[0] - second[0], first[1] - second[1]) || 1;
  };

  surface.onpointerdown = (event) => {
    if (event.button) return;
    surface.setPointerCapture(event.pointerId);
    pointers.set(event.pointerId, pointOf(event));
    taken?.cancel(); // a second finger turns a stroke into a pinch
    [taken, travelled] = pointers.size > 1 ? [null, Infinity] : [stroke(pointOf(event), event), 0];
  };
  surface.onpointermove = (event) => {
    if (!pointers.has(event.pointerId)) return;
    const [from, before] = [middle(), pointers.size > 1 && spread()];
    pointers.set(event.pointerId, pointOf(event));
    const to = middle();
    travelled += Math.hypot(to[0] - from[0], to[1] - from[1]);
    if (taken) return taken.move(to);
    move(to[0] - from[0], to[1] - from[1]);
    if (before) zoom(spread() / before, to);
  };
  surface.onpointerup = surface.onpointercancel = (event) => {
    if (!pointers.delete(event.pointerId)) return;
    const lifted = event.type === "pointerup";
    taken?.[lifted && travelled >= SLIP ? "end" : "cancel"]();
    taken = null;
    if (lifted && travelled < SLIP) click(pointOf(event));
  };
  surface.onwheel = (event) => {
    event.preventDefault();
    zoom(Math.exp((-event.deltaY * (event.deltaMode ? LINE : 1)) / WHEEL), pointOf(event));
  };
  surface.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const step = { ArrowLeft: [STEP, 0], ArrowRight: [-STEP, 0], ArrowUp: [0, STEP], ArrowDown: [0, -STEP] }[event.key];
    const factor = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP }[event.key];
    if (step) move(...step);
    else if (factor) zoom(factor, [surface.clientWidth / 2, surface.clientHeight / 2]);
    else return;
    event.preventDefault();
    event.stopPropagation();
  };
}
