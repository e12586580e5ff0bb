// The mouse or a finger on the picture: using a tool, reshaping a place, or dragging the view.

import { byId } from "./dom.js";
import { reshape } from "./edits.js";
import { addClick, refined } from "./outlines.js";
import { seek } from "./player.js";
import {
  areaOf,
  boundsOf,
  contains,
  handlesOf,
  hasSize,
  inPicture,
  isInPicture,
  placeOf,
  shifted,
  withHandle,
} from "./shapes.js";
import { panBy, stageDistance, toPicture } from "./stage.js";
import { regions, state, trackedOn, update } from "./store.js";
import { aimAt, beginSketch, nearestAround, press, takesClicksOnly } from "./tools.js";

const LEAST_DRAG_PX = 6;
const REACH_PX = 12;
const MIDDLE_BUTTON = 1;

// The scale, or else the smallest place there. Beside the corrections, only one that is picked.
function placeKeyAt(point) {
  const size = ({ id }) => areaOf(boundsOf(placeOf(id)));
  const keys = [
    "scale",
    ...regions()
      .sort((one, two) => size(one) - size(two))
      .map(({ id }) => id),
  ];
  const isThere = (key) => placeOf(key) && contains(placeOf(key), point, REACH_PX / state.view.down);
  return (state.tab === "mark" ? keys : [state.picked]).find(isThere);
}

function handleAt(point) {
  const place = placeOf(state.picked);
  return place ? handlesOf(place).findIndex((handle) => stageDistance(handle, point) < REACH_PX) : -1;
}

// Each gesture has `move` for a drag, and `end`, which is told whether there was one.
function usingTool(from) {
  const { tool } = state;
  return {
    move(point, isFirst) {
      if (isFirst && !state.sketch.length && !takesClicksOnly()) beginSketch(from);
    },
    // Escape may have been pressed meanwhile.
    end: (point, wasDragged) => tool === state.tool && press(wasDragged ? point : from),
  };
}

function reshaping(key, placeAt, click) {
  return {
    move(point) {
      const moved = placeAt(point);
      if (hasSize(moved)) update({ picked: key, moved });
    },
    end(point, wasDragged) {
      if (!wasDragged) click();
      else if (state.moved) reshape(key, state.moved);
    },
  };
}

function panning(from, click) {
  return {
    move: ([x, y]) => panBy((x - from[0]) * state.view.across, (y - from[1]) * state.view.down),
    end: (point, wasDragged) => wasDragged || click(),
  };
}

function gestureFor(event, from) {
  if (event.button === MIDDLE_BUTTON) return panning(from, () => {});
  if (state.tool) return usingTool(from);
  const [handle, key] = [handleAt(from), placeKeyAt(from)];
  const click = () => {
    if (refined() && (event.shiftKey || event.altKey))
      return isInPicture(from) && addClick(refined(), inPicture(from), !event.altKey);
    const row = nearestAround(from, trackedOn(state.shown.index).rows);
    update(row ? { selected: row.target, picked: null } : { picked: key ?? refined()?.id ?? null });
  };
  const place = placeOf(handle >= 0 ? state.picked : key);
  if (handle >= 0)
    return reshaping(
      state.picked,
      (point) => withHandle(place, handle, point),
      () => {},
    );
  if (!place || (state.view.zoom > 1 && key !== state.picked)) return panning(from, click);
  return reshaping(key, ([x, y]) => shifted(place, x - from[0], y - from[1]), click);
}

export function setUpPointer() {
  const overlay = byId("overlay");
  let held = null;
  overlay.onpointerdown = (event) => {
    if (event.button > MIDDLE_BUTTON || !event.isPrimary || !state.shown) return;
    // What is pointed at belongs to the picture under the pointer, so that picture has to stay.
    seek(state.shown.index);
    update({ hasCursor: false });
    held = { start: event, wasDragged: false, gesture: gestureFor(event, toPicture(event)) };
    overlay.setPointerCapture(event.pointerId);
  };
  overlay.onpointermove = (event) => {
    if (!event.isPrimary || !state.shown) return;
    const point = toPicture(event);
    if (state.tool && !state.hasCursor) aimAt(point);
    if (!held) {
      overlay.dataset.over = state.tool
        ? ""
        : handleAt(point) >= 0
          ? "handle"
          : placeKeyAt(point) === undefined
            ? ""
            : "place";
      return;
    }
    const isFirst = !held.wasDragged;
    held.wasDragged ||=
      Math.hypot(event.clientX - held.start.clientX, event.clientY - held.start.clientY) >= LEAST_DRAG_PX;
    if (held.wasDragged) held.gesture.move(point, isFirst);
  };
  overlay.onpointerup = (event) => {
    if (!event.isPrimary) return;
    const { gesture, wasDragged } = held ?? {};
    held = null;
    gesture?.end(toPicture(event), wasDragged);
    update({ moved: null });
  };
  overlay.onpointercancel = () => {
    held = null;
    update({ moved: null, sketch: [] });
  };
  // The second half of a double click would take the focus from the name that the first asked for.
  overlay.onmousedown = (event) => (event.detail > 1 ? event.preventDefault() : undefined);
}
