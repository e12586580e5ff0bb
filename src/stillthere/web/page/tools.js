// What a click or a drag on the picture means, for each tool.

import { byId } from "./dom.js";
import { addThing, correct } from "./edits.js";
import { showNews } from "./notices.js";
import { fetchOutline } from "./outlines.js";
import { seek } from "./player.js";
import { holdersOn, rowOf, selectedTarget, shelters, state, targets, trackedOn, update, watch } from "./store.js";
import { askForName } from "./things.js";

const HINTS = {
  target: () => "Go to a frame where the object can be seen. Click it, or drag a box around it.",
  holder: () => "Click something that may hide or carry a target, or drag a box around it.",
  shelter: () => "Drag a box around a fixed hiding place, such as a nest box or a tunnel.",
  here: ({ name }) => `Where can ${name} be seen? Click its middle, or drag a box around it.`,
  in: ({ name }) => `What holds ${name}? Click it, or drag a box around it.`,
};

const isCorrection = (tool) => tool === "here" || tool === "in";

export const canCorrect = () =>
  Boolean(selectedTarget() && state.shown) &&
  Boolean(state.result.frames.get(state.shown.index)?.rows.some((row) => row.target === selectedTarget().id));

export function chooseTool(tool) {
  if (isCorrection(tool) && !canCorrect()) return;
  seek(state.wanted);
  update({ tool: tool === state.tool ? null : tool });
  if (state.tool) byId("hint").scrollIntoView({ block: "nearest", behavior: "smooth" });
}

export const sayGone = () => canCorrect() && correct(selectedTarget(), state.shown.index, "gone");

// Where boxes overlap, the one is meant whose middle is nearest.
function pickedAt([x, y], candidates) {
  const distance = ({ box }) => Math.hypot(box[0] + box[2] - 2 * x, box[1] + box[3] - 2 * y);
  const around = candidates.filter(({ box }) => box && box[0] <= x && x <= box[2] && box[1] <= y && y <= box[3]);
  return around.sort((one, two) => distance(one) - distance(two))[0];
}

function choices(frame) {
  const others = trackedOn(frame).rows.filter((row) => row.target !== selectedTarget().id && row.state === "visible");
  return [...holdersOn(frame), ...shelters(), ...others];
}

export function hover(point) {
  const picked = state.tool === "in" && state.shown && pickedAt(point, choices(state.shown.index));
  update({ hovered: picked ? String(picked.box) : null });
}

async function boxOfWhatIsAt(point, frame, known) {
  const tracked = pickedAt(point, known);
  if (tracked) return tracked.box;
  update({ isOutlining: true });
  const { box } = await fetchOutline({ frame, point }).finally(() => update({ isOutlining: false }));
  if (!box) throw new Error("Nothing can be made out there.\nDrag a box around it instead.");
  return box;
}

// The target keeps the size that it had on the nearest frame with a box.
function ownBoxAround([x, y], target, frame) {
  for (let away = 0; away < state.video.frames; away++) {
    const box = rowOf(target, frame - away)?.box ?? rowOf(target, frame + away)?.box;
    if (!box) continue;
    const [halfWidth, halfHeight] = [(box[2] - box[0]) / 2, (box[3] - box[1]) / 2];
    return [x - halfWidth, y - halfHeight, x + halfWidth, y + halfHeight].map((edge) => Number(edge.toFixed(2)));
  }
}

async function add(role, frame, place) {
  const id = await addThing(role, frame, place);
  if (id === undefined) return;
  if (role === "target") update({ selected: id });
  askForName(id);
}

// One of `box` and `point` is given.
export async function useTool(frame, { box, point }) {
  const [tool, target] = [state.tool, selectedTarget()];
  if (tool === "shelter" && !box) return showNews("A shelter is drawn.\nPress, and drag a box around it.");
  update({ tool: null });
  if (tool === "target" || tool === "shelter") return add(tool, frame, { box, point });
  if (tool === "holder") return add(tool, frame, { box: box ?? (await boxOfWhatIsAt(point, frame, holdersOn(frame))) });
  if (tool === "here") {
    box ??= ownBoxAround(point, target, frame) ?? (await boxOfWhatIsAt(point, frame, []));
    return correct(target, frame, tool, box);
  }
  if (tool === "in") return correct(target, frame, tool, box ?? (await boxOfWhatIsAt(point, frame, choices(frame))));
  if (point) update({ selected: pickedAt(point, trackedOn(frame).rows)?.target ?? state.selected });
}

function hint() {
  if (state.isOutlining) return "Finding its outline…";
  if (state.tool) return HINTS[state.tool](selectedTarget());
  if (!targets().length) return "Choose Target, and click the object that you want to follow.";
  if (state.job?.status === "running" && state.job.kind === "track") {
    return "This is a first guess. Hindsight will mend it at the end.";
  }
  if (!state.result.isFollowed || !state.result.frames.size) return "Name it, add more if you like, and press Track.";
  return "A dashed box is a hidden target. If one is wrong, stop there and correct it.";
}

export function setUpTools() {
  const buttons = document.querySelectorAll("[data-tool]");
  for (const button of buttons) button.onclick = () => chooseTool(button.dataset.tool);
  byId("gone").onclick = sayGone;
  watch(["tool", "project", "result", "shown", "selected", "job", "isOutlining"], () => {
    const isPossible = canCorrect();
    if (isCorrection(state.tool) && !isPossible) return update({ tool: null });
    for (const button of buttons) {
      button.setAttribute("aria-pressed", button.dataset.tool === state.tool);
      button.disabled = isCorrection(button.dataset.tool) && !isPossible;
    }
    byId("gone").disabled = !isPossible;
    byId("stage").classList.toggle("pointing", Boolean(state.tool));
    byId("stage").classList.toggle("waiting", state.isOutlining);
    byId("hint").classList.toggle("asking", Boolean(state.tool));
    if (byId("hint").textContent !== hint()) byId("hint").textContent = hint();
  });
}
