// The picture: fitted to the stage in its true shape, zoomed, dragged, and kept on the target.

import { byId } from "./dom.js";
import { centreOf } from "./shapes.js";
import { rowOf, selectedTarget, state, update, watch } from "./store.js";

const MOST_ZOOM = 16;
const ZOOM_STEP = 1.5;
const FOLLOWING_MARGIN = 0.25; // Of the stage, on each side.

export function toPicture({ clientX, clientY }) {
  const { left, top } = byId("stage").getBoundingClientRect();
  const { x, y, across, down } = state.view;
  return [(clientX - left - x) / across, (clientY - top - y) / down];
}

export const toStage = ([x, y]) => [state.view.x + x * state.view.across, state.view.y + y * state.view.down];

export const stageDistance = ([x1, y1], [x2, y2]) =>
  Math.hypot((x1 - x2) * state.view.across, (y1 - y2) * state.view.down);

export const middleOfView = () => {
  const { left, top, width, height } = byId("stage").getBoundingClientRect();
  return toPicture({ clientX: left + width / 2, clientY: top + height / 2 });
};

// Puts a point of the picture at a point of the stage, as far as the edges allow.
function place(zoom, point, at) {
  const { clientWidth, clientHeight } = byId("stage");
  const { width, height, pixelAspect } = state.video;
  const down = zoom * Math.min(clientWidth / (width * pixelAspect), clientHeight / height);
  const across = down * pixelAspect;
  const offset = (wish, slack) => (slack >= 0 ? slack / 2 : Math.min(Math.max(wish, slack), 0));
  const x = offset(at[0] - point[0] * across, clientWidth - width * across);
  const y = offset(at[1] - point[1] * down, clientHeight - height * down);
  update({ view: { x, y, across, down, zoom } });
}

export const zoomBy = (factor, fixed = middleOfView()) =>
  place(Math.min(Math.max(state.view.zoom * factor, 1), MOST_ZOOM), fixed, toStage(fixed));

export const panBy = (dx, dy) => place(state.view.zoom, [0, 0], [state.view.x + dx, state.view.y + dy]);

export function keepInView(point) {
  if (!point || state.view.zoom === 1) return;
  const sides = [byId("stage").clientWidth, byId("stage").clientHeight];
  const inner = (at, axis) =>
    Math.min(Math.max(at, FOLLOWING_MARGIN * sides[axis]), (1 - FOLLOWING_MARGIN) * sides[axis]);
  place(state.view.zoom, point, toStage(point).map(inner));
}

export function targetPoint() {
  const target = selectedTarget();
  if (!target || !state.shown) return undefined;
  const marked = target.frame === state.shown.index ? target : {};
  const box = rowOf(target, state.shown.index)?.box ?? marked.box;
  return box ? centreOf(box) : marked.point;
}

export function zoomOnTarget(steps) {
  const point = state.hasCursor ? state.aim : targetPoint();
  zoomBy(ZOOM_STEP ** steps, point);
  keepInView(point);
}

function draw() {
  if (!state.shown) return;
  const canvas = byId("picture");
  const ratio = window.devicePixelRatio;
  const size = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * ratio));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const { x, y, across, down } = state.view;
  const box = [x, y, state.video.width * across, state.video.height * down].map((value) => value * ratio);
  const context = canvas.getContext("2d");
  context.clearRect(0, 0, ...size);
  context.drawImage(state.shown.bitmap, ...box);
}

export function setUpStage() {
  const stage = byId("stage");
  const fit = () => panBy(0, 0);
  document.body.style.setProperty("--shape", (state.video.width * state.video.pixelAspect) / state.video.height);
  place(1, [0, 0], [0, 0]);
  new ResizeObserver(fit).observe(stage);
  byId("unzoom").onclick = () => zoomBy(0);
  byId("zoom-in").onclick = () => zoomOnTarget(1);
  byId("zoom-out").onclick = () => zoomOnTarget(-1);
  byId("masks").onclick = () => update({ showsMasks: !state.showsMasks });
  stage.addEventListener("wheel", (event) => {
    const pageScrolls = document.documentElement.scrollHeight > window.innerHeight;
    if (pageScrolls && !event.ctrlKey) return;
    event.preventDefault();
    zoomBy(Math.exp(-event.deltaY / (event.ctrlKey ? 100 : 400)), toPicture(event));
  });
  watch(["shown", "selected"], () => keepInView(state.hasCursor ? null : targetPoint()));
  watch(["shown", "view"], draw);
  watch(["showsMasks"], () => byId("masks").setAttribute("aria-pressed", state.showsMasks));
  watch(["view"], () => {
    const { zoom } = state.view;
    byId("unzoom").hidden = byId("zoom-out").hidden = zoom === 1;
    byId("unzoom").textContent = `${zoom.toFixed(1)}× · Show all`;
    stage.classList.toggle("zoomed", zoom > 1);
  });
}
