// The keyboard, and the sheet that lists it.

import { byId, html } from "./dom.js";
import { remove, reshape } from "./edits.js";
import { canTrack, track } from "./jobs.js";
import { redo, undo } from "./outbox.js";
import { chooseNextOutline } from "./outlines.js";
import { lastFrame, seek, step, togglePlay } from "./player.js";
import { ANSWER_KEYS, acceptOrVisit, giveAnswer, playDoubt, seekDoubt } from "./review.js";
import { grown, hasSize, placeOf, shifted } from "./shapes.js";
import { keepInView, zoomBy, zoomOnTarget } from "./stage.js";
import { selectedTarget, setDraft, state, targets, update } from "./store.js";
import {
  aimAt,
  beginSketch,
  chooseShape,
  chooseTool,
  isRegion,
  press,
  putToolDown,
  sayGone,
  sayNot,
  showCursor,
  takesClicksOnly,
} from "./tools.js";

const LEAP_FRAMES = 10;
const AIM_PX = { step: 6, leap: 48 }; // On the screen, so zooming in makes them finer.
const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };
const TOOLS = { t: "target", h: "holder", s: "shelter", z: "zone", l: "scale", i: "add", x: "cut", 1: "here", 2: "in" };
const SHAPES = ["box", "circle", "polygon"];

const inPixels = ([dx, dy], length) => [(dx * length) / state.view.across, (dy * length) / state.view.down];

function moveCursor(way, shift) {
  const by = inPixels(way, shift ? AIM_PX.leap : AIM_PX.step);
  const ends = [state.video.width, state.video.height];
  aimAt(state.aim.map((at, axis) => Math.min(Math.max(at + by[axis], 0), ends[axis] - 0.5)));
  keepInView(state.aim);
}

function selectNext(direction) {
  const all = targets();
  if (all.length) update({ selected: all.at((all.indexOf(selectedTarget()) + direction) % all.length).id });
}

function arrow(way, shift) {
  const place = placeOf(state.picked);
  if (state.hasCursor) return moveCursor(way, shift);
  if (place) {
    const changed = (shift ? grown : shifted)(place, ...inPixels(way, AIM_PX.step));
    return hasSize(changed) && reshape(state.picked, changed);
  }
  if (way[0]) return step(way[0] * (shift ? LEAP_FRAMES : 1));
  return state.tool ? showCursor() : selectNext(way[1]);
}

function enter() {
  if (state.hasCursor) return press(state.aim);
  if (canTrack()) return track();
  return state.tool ? showCursor() : acceptOrVisit();
}

function space() {
  if (!state.hasCursor) return togglePlay();
  return state.sketch.length || takesClicksOnly() ? press(state.aim) : beginSketch(state.aim);
}

const ACTIONS = new Map([
  ...Object.entries(ARROWS).map(([key, way]) => [key, (shift) => arrow(way, shift)]),
  ...Object.entries(TOOLS).map(([key, tool]) => [key, () => chooseTool(tool, true)]),
  ...[...ANSWER_KEYS].map((key, at) => [key.toLowerCase(), () => giveAnswer(at)]),
  [" ", space],
  ["enter", enter],
  [",", () => step(-1)],
  [".", () => step(1)],
  ["home", () => seek(0)],
  ["end", () => seek(lastFrame())],
  ["n", (shift) => seekDoubt(shift ? -1 : 1)],
  [
    "o",
    () =>
      isRegion(state.tool)
        ? chooseShape(SHAPES[(SHAPES.indexOf(state.shape) + 1) % SHAPES.length])
        : chooseNextOutline(),
  ],
  ["p", playDoubt],
  ["m", () => update({ showsMasks: !state.showsMasks })],
  ["3", sayGone],
  ["4", sayNot],
  ["delete", () => remove(state.picked)],
  ["+", () => zoomOnTarget(1)],
  ["=", () => zoomOnTarget(1)],
  ["-", () => zoomOnTarget(-1)],
  ["0", () => zoomBy(0)],
  ["?", () => byId("keys").togglePopover()],
]);
const REPEATING = new Set([...Object.keys(ARROWS), ",", ".", "+", "=", "-"]);

const SHEET = [
  [["Space"], "Play or pause"],
  [["←", "→"], "One frame; with Shift, ten. Also , and ."],
  [["Home", "End"], "First or last frame"],
  [["↑", "↓"], "Another target"],
  [
    ["T", "H", "S", "Z", "L"],
    "Target, holder, shelter, zone, scale. Then arrows aim (with Shift, faster), Enter points, Space begins a box",
  ],
  [["O"], "Another outline, or another shape"],
  [["I", "X"], "Add a part, or take one away. Also Shift+click and Alt+click"],
  [["Enter"], "Track. Then: this is right, go on"],
  [["B", "C", "D", "E"], "Give another answer, and go on"],
  [["N"], "Next doubt; with Shift, the one before"],
  [["P"], "Play the doubtful stretch"],
  [["1", "2", "3", "4"], "It is here, in that one, gone, not this one"],
  [["Delete"], "Remove what is picked"],
  [["Esc"], "Put the tool down"],
  [["+", "-", "0"], "Zoom, also with the wheel. Drag to look around"],
  [["M"], "Show or hide the masks"],
  [["Ctrl", "Z"], "Undo; with Shift, redo"],
];

// In a name too: what is typed there is an edit like any other.
function undoTyped() {
  const [key] = state.drafts.keys();
  if (key !== undefined) setDraft(key, null);
  else if (state.draftLine) update({ draftLine: null });
  else undo();
}

function actionFor(event) {
  const key = event.key?.toLowerCase();
  if (event.altKey || event.isComposing) return null;
  if (event.ctrlKey || event.metaKey)
    return key === "z" && !event.shiftKey ? undoTyped : /^[zy]$/.test(key) ? redo : null;
  if (event.target.closest("input, select, [popover]") || (event.repeat && !REPEATING.has(key))) return null;
  // These two belong to a button that was reached with Tab.
  if ((key === " " || key === "enter") && event.target.closest("button, summary")) return null;
  return ACTIONS.get(key);
}

export function setUpKeys() {
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !event.target.closest("input")) {
      update({ picked: state.tool ? state.picked : null });
      putToolDown();
    }
    const action = actionFor(event);
    if (!action) return;
    event.preventDefault();
    action(event.shiftKey);
  });
  // A button that was clicked would otherwise keep the focus, and take the next Space for itself.
  document.addEventListener("click", (event) => event.detail && event.target.closest("button, summary")?.blur());
  const lines = SHEET.flatMap(([keys, words]) => [
    html(
      "dt",
      {},
      keys.map((key) => html("kbd", {}, key)),
    ),
    html("dd", {}, words),
  ]);
  byId("keys")
    .querySelector("dl")
    .append(...lines);
}
