// Fetches what belongs to one frame, by its number, and keeps the recent ones.

import { ask, request } from "./api.js";
import { state, update } from "./store.js";

const KEPT_FRAMES = 48;

function keeper() {
  const kept = new Map();
  return (key, fetchIt) => {
    const entry = kept.get(key) ?? fetchIt();
    if (!kept.delete(key)) entry.catch(() => kept.delete(key));
    kept.set(key, entry);
    if (kept.size > KEPT_FRAMES) kept.delete(kept.keys().next().value);
    return entry;
  };
}

const [keptPicture, keptDetails] = [keeper(), keeper()];

export const loadFrame = (index) =>
  keptPicture(index, async () => {
    const response = await request("GET", `frames/${index}`);
    const bitmap = await createImageBitmap(await response.blob());
    return { index, time: Number(response.headers.get("X-Time")), bitmap };
  });

// The solved rows' masks, and what a person can say of them.
export async function loadDetails(index) {
  if (!state.result.frames.has(index)) return { frame: index, targets: {} };
  return keptDetails(`${state.result.version} ${index}`, () => ask("GET", `result/${index}`));
}

export async function showDetails() {
  const { shown, result } = state;
  if (!shown) return;
  const details = await loadDetails(shown.index).catch(() => null); // The next poll says why.
  if (details && state.shown === shown && state.result === result) update({ details });
}

export const detailsOf = (target) =>
  state.details?.frame === state.shown?.index && state.details?.version === state.result.version
    ? state.details.targets[target.id]
    : undefined;
