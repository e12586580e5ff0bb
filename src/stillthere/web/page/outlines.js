// What a mark selects: the model's outlines for it, the choice among them, and further clicks.

import { Offline, ask } from "./api.js";
import { byId, html, refill, setText, svg } from "./dom.js";
import { changeThing } from "./edits.js";
import { showWhile } from "./notices.js";
import { areaOf } from "./shapes.js";
import { isFixed, state, thingWith, update, watch } from "./store.js";

const THUMBNAIL_MARGIN = 0.15;
const asked = new Set();

export const fetchOutlines = ({ frame, box, point, clicks }) =>
  ask("POST", `frames/${frame}/outlines`, { box, point, clicks });

const keyOf = ({ frame, box, point, clicks }) => JSON.stringify([frame, box, point, clicks]);

// { choices, error }, of which tracking takes the first choice. Nothing until it has arrived.
export function outlinesOf(thing) {
  const key = keyOf(thing);
  if (!asked.has(key) && !state.failure) {
    asked.add(key);
    const keep = (found) => update({ outlines: new Map([...state.outlines, [key, found]]) });
    fetchOutlines(thing).then(
      (choices) => keep({ choices }),
      (error) => (error instanceof Offline ? asked.delete(key) : keep({ choices: [], error })),
    );
  }
  return state.outlines.get(key);
}

// The target or holder that is being refined, while its own frame is shown.
export function refined() {
  const thing = thingWith(state.picked);
  return thing && !isFixed(thing) && thing.frame === state.shown?.index ? thing : undefined;
}

export const clicksOf = ({ point, clicks = [] }) => (point ? [[...point, true], ...clicks] : clicks);

export const addClick = (thing, point, isOn) =>
  changeThing(thing.id, { clicks: [...(thing.clicks ?? []), [...point, isOn]] });

// An outline's box, with the same clicks, selects that outline.
function choose(thing, { box }) {
  const clicks = clicksOf(thing);
  changeThing(thing.id, { box, point: null, clicks: clicks.length ? clicks : null });
}

// Largest first, so that each keeps its place whichever is chosen.
const bySize = (choices) => choices.toSorted((one, two) => areaOf(two.box) - areaOf(one.box));

export function chooseNextOutline() {
  const choices = (refined() && outlinesOf(refined())?.choices) ?? [];
  const sorted = bySize(choices);
  if (choices.length > 1) choose(refined(), sorted[(sorted.indexOf(choices[0]) + 1) % sorted.length]);
}

export const pathOf = (polygons, placed = (point) => point) =>
  polygons.map((own) => `M${own.map(placed).join("L")}Z`).join("");

function thumbnail({ polygons }, [x1, y1, x2, y2]) {
  const { width, height, pixelAspect } = state.video;
  const down = (1 + 2 * THUMBNAIL_MARGIN) * Math.max((x2 - x1) * pixelAspect, y2 - y1);
  const across = down / pixelAspect;
  const [x, y] = [(x1 + x2 - across) / 2, (y1 + y2 - down) / 2];
  const canvas = html("canvas", { width: 128, height: 128 });
  const context = canvas.getContext("2d");
  context.scale(128 / across, 128 / down);
  context.drawImage(state.shown.bitmap, -x, -y, width, height);
  const frame = { viewBox: [x, y, across, down].join(" "), preserveAspectRatio: "none" };
  return html("span", { class: "thumbnail" }, canvas, svg("svg", frame, svg("path", { d: pathOf(polygons) })));
}

function drawChoice(choice, sorted, isChosen) {
  const [x1, y1, x2, y2] = choice.box;
  const size = `${Math.round(x2 - x1)}×${Math.round(y2 - y1)}`;
  const onclick = () => isChosen || choose(refined(), choice);
  const attributes = { "aria-label": `Outline of ${size} pixels`, "aria-pressed": isChosen, onclick };
  return html("button", attributes, thumbnail(choice, sorted[0].box), size);
}

function draw() {
  const thing = refined();
  const found = thing && outlinesOf(thing);
  const choices = found?.choices ?? [];
  byId("refining").hidden = !thing;
  showWhile("outline", found?.error);
  const words = choices.length > 1 ? "Is this all of it? Choose its outline." : "This outline will be followed.";
  setText("outline-note", !found ? "Finding its outline…" : choices.length ? words : "Nothing can be made out there.");
  const sorted = bySize(choices);
  refill(byId("outlines"), [thing?.id, choices], () =>
    sorted.map((own) => drawChoice(own, sorted, own === choices[0])),
  );
}

export function setUpOutlines() {
  watch(["picked"], () => {
    // What failed may work now: the model may have been fetched since.
    const failed = [...state.outlines].filter(([, { error }]) => error);
    for (const [key] of failed) (asked.delete(key), state.outlines.delete(key));
  });
  watch(["picked", "project", "shown", "outlines", "failure"], draw);
}
