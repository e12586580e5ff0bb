// What is drawn over the picture: targets, holders, shelters and what was pointed at.

import { byId, svg } from "./dom.js";
import { outlineOf } from "./outlines.js";
import { toStage } from "./stage.js";
import { holdersOn, shelters, state, targets, trackedOn, watch } from "./store.js";

const TAG_HEIGHT = 19;
const LONGEST_TAG = 28;
const ruler = document.createElement("canvas").getContext("2d");

const corners = (box) => [...toStage(box.slice(0, 2)), ...toStage(box.slice(2))];

function frame(box) {
  const [x, y, right, bottom] = corners(box);
  const place = { x, y, width: right - x, height: bottom - y, rx: 3 };
  return [svg("rect", { class: "halo", ...place }), svg("rect", { class: "edge", ...place })];
}

// A target's tag hangs below its box and a holder's stands above, so that the two do not collide.
function tag(words, box, isBelow) {
  const [left, top, right, bottom] = corners(box);
  const { clientWidth, clientHeight } = byId("stage");
  if (right < 0 || bottom < 0 || left > clientWidth || top > clientHeight) return [];
  const width = ruler.measureText(words).width + 12;
  const x = Math.max(Math.min(left - 1, clientWidth - width), 0);
  const y = Math.max(Math.min(isBelow ? bottom + 4 : top - TAG_HEIGHT - 3, clientHeight - TAG_HEIGHT), 0);
  return [
    svg("rect", { class: "tag", x, y, width, height: TAG_HEIGHT, rx: 4 }),
    svg("text", { x: x + 6, y: y + 13.5 }, words),
  ];
}

const short = (name) => (name.length > LONGEST_TAG ? `${name.slice(0, LONGEST_TAG - 1)}…` : name);

function drawHolder({ name, box }, kind, isHolding) {
  const choice = String(box) === state.hovered ? "choice hovered" : "choice";
  const look = state.tool === "in" ? choice : isHolding || kind === "shelter" ? "" : "idle";
  return svg("g", { class: `${kind} ${look}`, "data-name": name }, frame(box), tag(short(name), box, false));
}

function drawTarget({ name }, row) {
  const attributes = {
    class: row.state === "visible" ? "target" : "target hidden-from-view",
    "data-name": name,
    "data-state": row.state,
  };
  return svg("g", attributes, frame(row.box), tag(`${short(name)} · ${row.state}`, row.box, true));
}

function drawMark(thing) {
  const outline = outlineOf(thing);
  const shapes = (outline?.polygons ?? []).map((points) => svg("polygon", { points: points.map(toStage).join(" ") }));
  const [cx, cy] = thing.point ? toStage(thing.point) : [];
  return svg(
    "g",
    { class: outline ? "marked" : "marked pending", "data-name": thing.name },
    shapes,
    thing.box ? frame(thing.box) : svg("circle", { cx, cy, r: 4 }),
    tag(short(thing.name), thing.box ?? outline?.box ?? [...thing.point, ...thing.point], thing.role === "target"),
  );
}

function draw() {
  if (!state.shown) return;
  const { index } = state.shown;
  const { rows } = trackedOn(index);
  const holding = new Set(rows.flatMap((row) => row.holders));
  const moving = holdersOn(index);
  const isTracked = ({ id, name }) => rows.some((row) => row.target === id) || moving.some((h) => h.name === name);
  const marks = state.project.objects.filter(
    (thing) => thing.frame === index && thing.role !== "shelter" && !isTracked(thing),
  );
  const placed = targets()
    .map((target) => [target, rows.find((row) => row.target === target.id)])
    .filter(([, row]) => row?.box);
  byId("overlay").replaceChildren(
    ...shelters().map((shelter) => drawHolder(shelter, "shelter")),
    ...moving.map((holder) => drawHolder(holder, "holder", holding.has(holder.name))),
    ...placed.map(([target, row]) => drawTarget(target, row)),
    ...marks.map(drawMark),
    ...(state.dragged ? [svg("g", { class: "dragged" }, frame(state.dragged))] : []),
  );
  byId("overlay").dataset.frame = index;
}

export function setUpOverlay() {
  ruler.font = `600 12px ${getComputedStyle(document.body).fontFamily}`;
  watch(["shown", "view", "result", "live", "project", "tool", "dragged", "hovered", "outlines"], draw);
}
