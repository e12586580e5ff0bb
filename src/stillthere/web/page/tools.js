// What pointing at the picture means, for each tool. The mouse, a finger and the keys all come here.

import { byId } from "./dom.js";
import { addThing, correct } from "./edits.js";
import { loadDetails } from "./frames.js";
import { dismiss } from "./notices.js";
import { addClick, fetchOutlines, refined } from "./outlines.js";
import { seek } from "./player.js";
import {
  areaOf,
  boundsOf,
  centreOf,
  contains,
  hasSize,
  inPicture,
  isInPicture,
  overlap,
  placeFrom,
  placeOf,
  sharedArea,
} from "./shapes.js";
import { middleOfView, stageDistance, targetPoint } from "./stage.js";
import {
  holdersOn,
  rowOf,
  selectedTarget,
  shelters,
  state,
  targets,
  thingCalled,
  trackedOn,
  update,
  watch,
} from "./store.js";
import { askForText } from "./things.js";

const CLOSING_PX = 9;
const SAME_PLACE_IOU = 0.5;

const isCorrection = (tool) => tool === "here" || tool === "in";
const isRefining = (tool) => tool === "add" || tool === "cut";
export const isRegion = (tool) => tool === "zone" || tool === "shelter";
export const toolForm = () => (state.tool === "scale" ? "line" : isRegion(state.tool) ? state.shape : "box");
export const takesClicksOnly = () => isRefining(state.tool) || toolForm() === "polygon";

const canCorrect = () =>
  Boolean(
    selectedTarget() &&
    state.result.frames.get(state.shown?.index)?.rows.some((row) => row.target === selectedTarget().id),
  );

const canUse = (tool) => (isCorrection(tool) ? canCorrect() : !isRefining(tool) || Boolean(refined()));

export const putToolDown = () => update({ tool: null, sketch: [], hasCursor: false, hovered: null });

export function showCursor() {
  update({ hasCursor: true, aim: (state.tool !== "target" && targetPoint()) || middleOfView() });
  byId("stage").focus({ preventScroll: true });
}

export function chooseTool(tool, byKey) {
  if (!canUse(tool)) return;
  const isInUse = tool === state.tool && (state.hasCursor || !byKey);
  seek(state.wanted);
  dismiss("action");
  putToolDown();
  if (isInUse) return;
  update({ tool, tab: isCorrection(tool) ? "check" : "mark", picked: isRefining(tool) ? state.picked : null });
  if (byKey) showCursor();
  byId("hint").scrollIntoView({ block: "nearest" });
}

const said = (fields) => ({ target: selectedTarget().id, frame: state.shown.index, ...fields });

export const sayGone = () => canCorrect() && correct(said({ kind: "gone" }));

export async function sayNot() {
  const { id } = selectedTarget() ?? {};
  const denial = canCorrect() && (await loadDetails(state.shown.index)).targets[id]?.denial;
  if (denial) correct(denial);
}

// Where boxes overlap, the one is meant whose middle is nearest.
export function nearestAround(point, candidates) {
  const away = ({ box }) => stageDistance(centreOf(box), point);
  return candidates.filter(({ box }) => box && contains({ box }, point)).sort((one, two) => away(one) - away(two))[0];
}

// What has a name goes before a shelter, and a shelter before whatever tracking found in its place.
function holderAt({ point, box }) {
  const frame = state.shown.index;
  const others = trackedOn(frame).rows.filter((row) => row.target !== selectedTarget().id && row.state === "visible");
  const moving = [
    ...holdersOn(frame).map((holder) => ({ box: holder.box, id: thingCalled(holder.name)?.id })),
    ...others.map((row) => ({ box: row.box, id: row.target })),
  ];
  const fixed = shelters().map(({ id }) => ({ id, place: placeOf(id), box: boundsOf(placeOf(id)) }));
  const among = (things) =>
    point ? nearestAround(point, things) : things.find((own) => overlap(own.box, box) > SAME_PLACE_IOU);
  const isMeant = (shelter) =>
    point
      ? contains(shelter.place, point)
      : sharedArea(shelter.box, box) > Math.min(areaOf(box), areaOf(shelter.box)) / 2;
  return among(moving.filter((own) => own.id !== undefined)) ?? fixed.find(isMeant) ?? among(moving);
}

export function aimAt(aim) {
  const isChoosing = state.tool === "in" && !state.sketch.length;
  update({ aim, hovered: (isChoosing && holderAt({ point: aim })?.box) || null });
}

async function outlinedBox(point) {
  update({ isOutlining: true });
  try {
    const [found] = await fetchOutlines({ frame: state.shown.index, point });
    if (!found) throw new Error("Nothing can be made out there.");
    return found.box;
  } catch (error) {
    throw new Error(`The correction was not saved. ${error.message.split("\n")[0]}\nDrag a box around it instead.`);
  } finally {
    update({ isOutlining: false });
  }
}

const clipped = (box) => placeFrom("box", [box.slice(0, 2), box.slice(2)]).box;

// The target keeps the size that it had on the nearest frame with a box.
function ownBoxAround([x, y]) {
  for (let away = 0; away < state.video.frames; away++) {
    const box = [-away, away].map((by) => rowOf(selectedTarget(), state.shown.index + by)?.box).find(Boolean);
    if (!box) continue;
    const [halfWidth, halfHeight] = [(box[2] - box[0]) / 2, (box[3] - box[1]) / 2];
    return clipped([x - halfWidth, y - halfHeight, x + halfWidth, y + halfHeight]);
  }
}

async function sayIn(place) {
  const [holder, words] = [holderAt(place), said({ kind: "in" })];
  if (holder?.id !== undefined) return correct({ ...words, holder: holder.id });
  correct({ ...words, box: holder ? clipped(holder.box) : (place.box ?? (await outlinedBox(place.point))) });
}

async function sayHere({ box, point }) {
  const words = said({ kind: "here" });
  correct({ ...words, box: box ?? ownBoxAround(point) ?? (await outlinedBox(point)) });
}

function mark(role, place) {
  const frame = state.shown.index;
  // A holder that is followed already only needs its name.
  const known = role === "holder" && place.point && nearestAround(place.point, holdersOn(frame));
  const id = addThing(role, frame, known ? { box: clipped(known.box) } : place);
  update({ picked: id, selected: role === "target" ? id : state.selected });
  askForText(id);
}

function use(place) {
  const { tool } = state;
  if (isRefining(tool)) return addClick(refined(), place.point, tool === "add");
  putToolDown();
  if (isCorrection(tool)) return tool === "in" ? sayIn(place) : sayHere(place);
  if (tool !== "scale") return mark(tool, place);
  update({ draftLine: place.line, picked: "scale" });
  askForText("scale");
}

export const beginSketch = (point) => update({ sketch: [point], hovered: null });

// A click, the end of a drag, or Enter at the cursor.
export function press(point) {
  const { sketch } = state;
  const form = toolForm();
  if (!sketch.length) {
    if (isRegion(state.tool) || form === "line") return beginSketch(point);
    return isInPicture(point) && use({ point: inPicture(point) });
  }
  if (form === "polygon") {
    const isClosing = [sketch[0], sketch.at(-1)].some((corner) => stageDistance(corner, point) < CLOSING_PX);
    if (!isClosing) return update({ sketch: [...sketch, point] });
    if (sketch.length < 3) return undefined;
  }
  const place = placeFrom(form, form === "polygon" ? sketch : [...sketch, point]);
  return hasSize(place) ? use(place) : update({ sketch: [] });
}

export const chooseShape = (shape) => update({ shape, sketch: [] });

export function setUpTools() {
  const [tools, shapes] = ["[data-tool]", "[data-shape]"].map((own) => document.querySelectorAll(own));
  for (const button of tools) button.onclick = (event) => chooseTool(button.dataset.tool, event.detail === 0);
  for (const button of shapes) {
    button.onclick = (event) => {
      chooseShape(button.dataset.shape);
      if (event.detail === 0) showCursor();
    };
  }
  byId("gone").onclick = sayGone;
  byId("not").onclick = sayNot;
  let hadTargets = true;
  watch(["project"], () => {
    const isLastGone = hadTargets && !targets().length;
    hadTargets = targets().length > 0;
    if (isLastGone) update({ tool: "target", tab: "mark", sketch: [] });
  });
  watch(["tool", "shape", "project", "result", "shown", "selected", "picked", "isOutlining"], () => {
    if (state.tool && !canUse(state.tool)) return putToolDown();
    for (const button of tools) {
      button.setAttribute("aria-pressed", button.dataset.tool === state.tool);
      button.disabled = !canUse(button.dataset.tool);
    }
    for (const button of shapes) button.setAttribute("aria-pressed", button.dataset.shape === state.shape);
    const row = canCorrect() && rowOf(selectedTarget(), state.shown.index);
    byId("shapes").hidden = !isRegion(state.tool);
    byId("gone").disabled = !row;
    byId("not").disabled = !(row && (row.state === "visible" || row.holders.length));
    byId("stage").classList.toggle("pointing", Boolean(state.tool));
    byId("stage").classList.toggle("waiting", state.isOutlining);
  });
}
