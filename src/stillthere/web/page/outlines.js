// Asks the model what a click or a box selects.

import { ask } from "./api.js";
import { showError } from "./notices.js";
import { state, update } from "./store.js";

const asked = new Set();

export const fetchOutline = ({ frame, box, point }) =>
  ask("POST", `frames/${frame}/outline`, box ? { box } : { point });

// Nothing until it has arrived.
export function outlineOf(thing) {
  const key = `${thing.frame} ${thing.box ?? thing.point}`;
  if (!asked.has(key)) {
    asked.add(key);
    fetchOutline(thing)
      .catch((error) => {
        showError(error);
        return { polygons: [] };
      })
      .then((outline) => update({ outlines: new Map([...state.outlines, [key, outline]]) }));
  }
  return state.outlines.get(key);
}
