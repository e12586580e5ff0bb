// The line above the picture, which says what to do next.

import { byId, setText } from "./dom.js";
import { refined } from "./outlines.js";
import { currentDoubt, openDoubts } from "./review.js";
import { placeOf } from "./shapes.js";
import { hasResult, isBusy, selectedTarget, state, targets, watch } from "./store.js";
import { isRegion, takesClicksOnly, toolForm } from "./tools.js";

const ASKS = {
  target: () => "Find a frame that shows the object.",
  holder: () => "What may hide or carry a target?",
  shelter: () => "Draw a fixed hiding place.",
  zone: () => "Draw a place to measure time in.",
  scale: () => "Draw along something of known length.",
  add: () => "Which part is missing?",
  cut: () => "Which part does not belong?",
  here: () => `Where is ${selectedTarget().name}?`,
  in: () => `What holds ${selectedTarget().name}?`,
};
const DRAWING = {
  box: ["Drag a box.", "two opposite corners"],
  circle: ["Drag from its centre.", "its centre, then its edge"],
  polygon: ["Click each corner, and the last one twice.", "each corner, and twice on the last"],
  line: ["Drag from end to end.", "both ends"],
};

function how() {
  const drawing = (isRegion(state.tool) || state.tool === "scale") && DRAWING[toolForm()];
  if (!state.hasCursor)
    return drawing ? drawing[0] : takesClicksOnly() ? "Click it. Esc ends." : "Click it, or drag a box around it.";
  if (drawing) return `Arrows aim. Press Enter on ${drawing[1]}.`;
  if (state.sketch.length) return "Press Enter on the opposite corner.";
  return `Arrows aim, Enter points${takesClicksOnly() ? "" : ", Space begins a box"}.`;
}

function hint() {
  if (state.isOutlining) return "Finding its outline…";
  if (state.tool) return `${ASKS[state.tool]()} ${how()}`;
  if (placeOf(state.picked)) return "Drag it or its handles. Arrows move it, and with Shift resize it. Esc ends.";
  if (!targets().length) return "Choose Target, and click the object that you want to follow.";
  if (isBusy() && state.job.kind === "track") return "This is a first guess. Hindsight will mend it at the end.";
  if (refined() || !hasResult()) return "Name it, check its outline, and press Track.";
  if (currentDoubt()) return "Is this right? Enter says so and goes on. A letter gives another answer.";
  if (openDoubts().length) return "Some stretches are doubtful. Enter shows the worst.";
  return "A dashed box is a hidden target. If one is wrong, stop there and correct it.";
}

export function setUpHint() {
  const keys = [
    "tool",
    "shape",
    "sketch",
    "hasCursor",
    "picked",
    "project",
    "result",
    "wanted",
    "shown",
    "selected",
    "job",
  ];
  watch([...keys, "isOutlining", "passed"], () => {
    byId("hint").classList.toggle("asking", Boolean(state.tool));
    setText("hint", hint());
  });
}
