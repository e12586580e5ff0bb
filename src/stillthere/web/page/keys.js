// The keyboard, and the sheet that lists it.

import { byId, html } from "./dom.js";
import { redo, undo } from "./edits.js";
import { track } from "./jobs.js";
import { lastFrame, seek, seekDoubt, step, togglePlay } from "./player.js";
import { zoomBy } from "./stage.js";
import { rowOf, selectedTarget, state, update } from "./store.js";
import { chooseTool, sayGone } from "./tools.js";

const LEAP_FRAMES = 10;

function zoomOnTarget(factor) {
  const box = selectedTarget() && rowOf(selectedTarget(), state.wanted)?.box;
  zoomBy(factor, box ? [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2] : undefined);
}

const ACTIONS = new Map([
  [" ", togglePlay],
  ["arrowleft", (shift) => step(shift ? -LEAP_FRAMES : -1)],
  ["arrowright", (shift) => step(shift ? LEAP_FRAMES : 1)],
  [",", () => step(-1)],
  [".", () => step(1)],
  ["home", () => seek(0)],
  ["end", () => seek(lastFrame())],
  ["n", (shift) => seekDoubt(shift ? -1 : 1)],
  ["t", () => chooseTool("target")],
  ["h", () => chooseTool("holder")],
  ["s", () => chooseTool("shelter")],
  ["enter", track],
  ["1", () => chooseTool("here")],
  ["2", () => chooseTool("in")],
  ["3", sayGone],
  ["+", () => zoomOnTarget(1.5)],
  ["=", () => zoomOnTarget(1.5)],
  ["-", () => zoomOnTarget(1 / 1.5)],
  ["0", () => zoomBy(0)],
  ["?", () => byId("keys").togglePopover()],
]);

const SHEET = [
  [["Space"], "Play or pause"],
  [["←", "→"], "One frame; with Shift, ten"],
  [["Home", "End"], "First or last frame"],
  [["N"], "Next doubtful moment; with Shift, the one before"],
  [["T", "H", "S"], "Target, holder, shelter"],
  [["Enter"], "Track"],
  [["1", "2", "3"], "It is here, in that one, gone"],
  [["Esc"], "Put the tool down"],
  [["+", "-", "0"], "Zoom, also with the wheel"],
  [["Ctrl", "Z"], "Undo; with Shift, redo"],
];

function actionFor(event) {
  const key = event.key.toLowerCase();
  if (event.altKey || event.target.closest("input, select")) return null;
  if (event.ctrlKey || event.metaKey) return key === "z" && !event.shiftKey ? undo : /^[zy]$/.test(key) ? redo : null;
  // These two belong to a button that was reached with Tab.
  if ((key === " " || key === "enter") && event.target.closest("button")) return null;
  return ACTIONS.get(key);
}

export function setUpKeys() {
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape") update({ tool: null, dragged: null });
    const action = actionFor(event);
    if (!action) return;
    event.preventDefault();
    action(event.shiftKey);
  });
  // A button that was clicked would otherwise keep the focus, and take the next Space for itself.
  document.addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
  const lines = SHEET.flatMap(([keys, words]) => [
    html("dt", {}, keys.map((key) => html("kbd", {}, key))),
    html("dd", {}, words),
  ]);
  byId("keys").querySelector("dl").append(...lines);
}
