// Tells a click on the picture from a drag, with a mouse or a finger.

import { byId } from "./dom.js";
import { seek } from "./player.js";
import { toPicture } from "./stage.js";
import { state, update } from "./store.js";
import { hover, useTool } from "./tools.js";

const LEAST_DRAG_PX = 6;

const within = (value, end) => Number(Math.min(Math.max(value, 0), end).toFixed(2));

function boxBetween(one, two) {
  const [[x1, y1], [x2, y2]] = [one, two].map(([x, y]) => [within(x, state.video.width), within(y, state.video.height)]);
  const box = [Math.min(x1, x2), Math.min(y1, y2), Math.max(x1, x2), Math.max(y1, y2)];
  const shortSide = Math.min(box[2] - box[0], box[3] - box[1]);
  return shortSide >= 1 && shortSide * state.view.scale >= LEAST_DRAG_PX ? box : null;
}

export function setUpPointer() {
  const overlay = byId("overlay");
  let press = null;
  const release = () => {
    press = null;
    update({ dragged: null });
  };
  overlay.onpointerdown = (event) => {
    if (event.button || !event.isPrimary || !state.shown) return;
    // What is pointed at belongs to the picture under the pointer, so that picture has to stay.
    seek(state.shown.index);
    press = { from: toPicture(event), frame: state.shown.index, tool: state.tool };
    overlay.setPointerCapture(event.pointerId);
  };
  overlay.onpointermove = (event) => {
    if (press && state.tool) update({ dragged: boxBetween(press.from, toPicture(event)) });
    else hover(toPicture(event));
  };
  overlay.onpointercancel = release;
  overlay.onpointerup = (event) => {
    if (!press) return;
    const { from, frame, tool } = press;
    const box = boxBetween(from, toPicture(event));
    const [x, y] = from.map((value) => Number(value.toFixed(2)));
    release();
    if (tool !== state.tool) return; // Escape was pressed meanwhile.
    if (box) useTool(frame, { box });
    else if (x >= 0 && y >= 0 && x < state.video.width && y < state.video.height) useTool(frame, { point: [x, y] });
  };
}
