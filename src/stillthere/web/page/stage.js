// The picture: fitted to the stage, and zoomed about the pointer.

import { byId } from "./dom.js";
import { state, update, watch } from "./store.js";

const MOST_ZOOM = 16;

let zoom = 1;

export function toPicture({ clientX, clientY }) {
  const { left, top } = byId("stage").getBoundingClientRect();
  const { x, y, scale } = state.view;
  return [(clientX - left - x) / scale, (clientY - top - y) / scale];
}

export const toStage = ([x, y]) => [state.view.x + x * state.view.scale, state.view.y + y * state.view.scale];

// The picture's point `fixed` stays where it is on the stage, as far as the edges allow.
export function zoomBy(factor, fixed = [state.video.width / 2, state.video.height / 2]) {
  const { clientWidth, clientHeight } = byId("stage");
  const { width, height } = state.video;
  zoom = Math.min(Math.max(zoom * factor, 1), MOST_ZOOM);
  const scale = zoom * Math.min(clientWidth / width, clientHeight / height);
  const [atX, atY] = state.view ? toStage(fixed) : [0, 0];
  const offset = (wish, slack) => (slack >= 0 ? slack / 2 : Math.min(Math.max(wish, slack), 0));
  const x = offset(atX - fixed[0] * scale, clientWidth - width * scale);
  const y = offset(atY - fixed[1] * scale, clientHeight - height * scale);
  byId("unzoom").hidden = zoom === 1;
  byId("unzoom").textContent = `${zoom.toFixed(1)}× · Show all`;
  update({ view: { x, y, scale } });
}

function draw() {
  if (!state.shown) return;
  const canvas = byId("picture");
  const ratio = window.devicePixelRatio;
  const size = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * ratio));
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const { x, y, scale } = state.view;
  const place = [x, y, state.video.width * scale, state.video.height * scale].map((value) => value * ratio);
  const context = canvas.getContext("2d");
  context.clearRect(0, 0, ...size);
  context.drawImage(state.shown.bitmap, ...place);
}

export function setUpStage() {
  const stage = byId("stage");
  stage.style.setProperty("--shape", state.video.width / state.video.height);
  zoomBy(1);
  new ResizeObserver(() => zoomBy(1)).observe(stage);
  byId("unzoom").onclick = () => zoomBy(0);
  stage.addEventListener("wheel", (event) => {
    const pageScrolls = document.documentElement.scrollHeight > window.innerHeight;
    if (pageScrolls && !event.ctrlKey) return;
    event.preventDefault();
    zoomBy(Math.exp(-event.deltaY / (event.ctrlKey ? 100 : 400)), toPicture(event));
  });
  watch(["shown", "view"], draw);
}
