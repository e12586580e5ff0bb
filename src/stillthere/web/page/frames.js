// Fetches pictures by frame number, and keeps the recent ones.

import { request } from "./api.js";

const KEPT_FRAMES = 48;
const kept = new Map();

async function fetchFrame(index) {
  const response = await request("GET", `frames/${index}`);
  const bitmap = await createImageBitmap(await response.blob());
  return { index, time: Number(response.headers.get("X-Time")), bitmap };
}

export function loadFrame(index) {
  let frame = kept.get(index);
  if (!frame) {
    frame = fetchFrame(index);
    frame.catch(() => kept.delete(index));
  }
  kept.delete(index);
  kept.set(index, frame);
  if (kept.size > KEPT_FRAMES) kept.delete(kept.keys().next().value);
  return frame;
}
