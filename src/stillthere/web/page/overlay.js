// What is drawn over the picture: places, holders, targets with their masks, and what is pointed at.

import { byId, svg } from "./dom.js";
import { detailsOf } from "./frames.js";
import { clicksOf, outlinesOf, pathOf } from "./outlines.js";
import { ANSWER_KEYS, currentDoubt } from "./review.js";
import { boundsOf, handlesOf, placeFrom, placeOf } from "./shapes.js";
import { toStage } from "./stage.js";
import { holdersOn, isFixed, regions, rowOf, selectedTarget, state, targets, trackedOn, watch } from "./store.js";
import { toolForm } from "./tools.js";

const TAG_HEIGHT = 19;
const LONGEST_TAG = 28;
const ROOMY_PX = 420;
const ruler = document.createElement("canvas").getContext("2d");

const corners = (box) => [...toStage(box.slice(0, 2)), ...toStage(box.slice(2))];

function stroked(place) {
  const [x, y, right, bottom] = corners(boundsOf(place));
  const [width, height] = [right - x, bottom - y];
  const [tag, attributes] = place.box
    ? ["rect", { x, y, width, height, rx: 3 }]
    : place.circle
      ? ["ellipse", { cx: x + width / 2, cy: y + height / 2, rx: width / 2, ry: height / 2 }]
      : ["path", { d: pathOf([handlesOf(place)], toStage) }];
  return ["halo", "edge"].map((look) => svg(tag, { class: look, ...attributes }));
}

function dot(point, look, r) {
  const [cx, cy] = toStage(point);
  return svg("circle", { class: look, cx, cy, r });
}

const filled = (polygons, look) => polygons?.length > 0 && svg("path", { class: look, d: pathOf(polygons, toStage) });

// A target's tag hangs below its box and a holder's stands above, so that the two do not collide.
function tag(words, box, side) {
  const [left, top, right, bottom] = corners(box);
  const { clientWidth, clientHeight } = byId("stage");
  if (right < 0 || bottom < 0 || left > clientWidth || top > clientHeight) return [];
  const width = ruler.measureText(words).width + 12;
  const [wishX, wishY] = {
    above: [left - 1, top - TAG_HEIGHT - 3],
    below: [left - 1, bottom + 4],
    within: [(left + right - width) / 2, top + 4],
    over: [(left + right - width) / 2, top - TAG_HEIGHT - 3],
  }[side];
  const x = Math.max(Math.min(wishX, clientWidth - width), 0);
  const y = Math.max(Math.min(wishY, clientHeight - TAG_HEIGHT), 0);
  return [
    svg("rect", { class: "tag", x, y, width, height: TAG_HEIGHT, rx: 4 }),
    svg("text", { x: x + 6, y: y + 13.5 }, words),
  ];
}

// On a small picture, tags would hide what they are about.
const isRoomy = () =>
  state.video.width * state.view.across >= ROOMY_PX || state.video.height * state.view.down >= ROOMY_PX;

const short = (name) => (name.length > LONGEST_TAG ? `${name.slice(0, LONGEST_TAG - 1)}…` : name);

function drawPlace(key, role, name) {
  const place = placeOf(key);
  if (!place) return null;
  const isPicked = key === state.picked;
  const look = isPicked ? "picked" : role === "shelter" && state.tool === "in" ? "choice" : "";
  return svg(
    "g",
    { class: `${role} ${look}`, "data-name": name },
    stroked(place),
    tag(short(name), boundsOf(place), "within"),
    isPicked || place.line ? handlesOf(place).map((point) => dot(point, "handle", isPicked ? 5 : 3)) : [],
  );
}

function drawHolder({ name, box }, isHolding) {
  const look = state.tool === "in" ? "choice" : isHolding ? "" : "idle";
  return svg("g", { class: `holder ${look}`, "data-name": name }, stroked({ box }), tag(short(name), box, "above"));
}

function drawTarget(target, row) {
  const look = row.state === "visible" ? "target" : "target hidden-from-view";
  const masks = state.showsMasks && !state.live.has(state.shown.index) && detailsOf(target)?.masks;
  return svg(
    "g",
    { class: look, "data-name": target.name, "data-state": row.state },
    masks && [filled(masks.whole, "mask whole"), filled(masks.seen, "mask")],
    stroked({ box: row.box }),
    tag(short(target.name) + (isRoomy() ? ` · ${row.state}` : ""), row.box, "below"),
  );
}

function drawMark(thing) {
  const found = outlinesOf(thing);
  const [taken] = found?.choices ?? [];
  const box = thing.box ?? taken?.box ?? [...thing.point, ...thing.point];
  return svg(
    "g",
    { class: found ? "marked" : "marked pending", "data-name": thing.name },
    filled(taken?.polygons, "outline"),
    thing.box && !thing.clicks && stroked({ box }),
    clicksOf(thing).map(([x, y, isOn]) => dot([x, y], isOn ? "click" : "click off", 4)),
    tag(short(thing.name), taken?.box ?? box, thing.role === "target" ? "below" : "above"),
  );
}

function drawAnswerKeys() {
  const answers =
    (state.tab === "check" &&
      isRoomy() &&
      !state.isPlaying &&
      currentDoubt() &&
      detailsOf(selectedTarget())?.answers) ||
    [];
  return answers.map(
    ({ box }, at) => at > 0 && box && svg("g", { class: "answer" }, tag(ANSWER_KEYS[at], box, "over")),
  );
}

function drawAim() {
  const { sketch, aim, hovered, hasCursor } = state;
  const [x, y] = hasCursor ? toStage(aim) : [];
  const cross = `M${x - 14} ${y}h10m8 0h10M${x} ${y - 14}v10m0 8v10`;
  return [
    hovered && svg("g", { class: "hovered" }, stroked({ box: hovered })),
    sketch.length > 0 &&
      svg(
        "g",
        { class: "sketch" },
        stroked(placeFrom(toolForm(), aim ? [...sketch, aim] : sketch)),
        sketch.map((own) => dot(own, "handle", 3)),
      ),
    hasCursor &&
      svg(
        "g",
        { class: "cursor" },
        ["halo", "edge"].map((look) => svg("path", { class: look, d: cross })),
      ),
  ];
}

function draw() {
  if (!state.shown) return;
  const { index } = state.shown;
  const { rows } = trackedOn(index);
  const holding = new Set(rows.flatMap((row) => row.holders));
  const moving = holdersOn(index);
  const isTracked = ({ id, name }) => rows.some((row) => row.target === id) || moving.some((own) => own.name === name);
  const marks = state.project.objects.filter(
    (thing) => thing.frame === index && !isFixed(thing) && (thing.id === state.picked || !isTracked(thing)),
  );
  const placed = targets().filter((target) => rowOf(target, index)?.box && !marks.includes(target));
  const { scale } = state.project;
  const parts = [
    ...regions().map(({ id, role, name }) => drawPlace(id, role, name)),
    drawPlace("scale", "scale", scale && !state.draftLine ? `${scale.length} ${scale.unit}` : "how long?"),
    ...moving.map((holder) => drawHolder(holder, holding.has(holder.name))),
    ...placed.map((target) => drawTarget(target, rowOf(target, index))),
    ...marks.map(drawMark),
    ...drawAnswerKeys(),
    ...drawAim(),
  ];
  byId("overlay").replaceChildren(...parts.filter(Boolean));
  byId("overlay").dataset.frame = index;
}

export function setUpOverlay() {
  ruler.font = `600 12px ${getComputedStyle(document.body).fontFamily}`;
  const tracked = [
    "shown",
    "view",
    "result",
    "live",
    "details",
    "showsMasks",
    "selected",
    "tab",
    "isPlaying",
    "passed",
  ];
  const pointed = [
    "project",
    "draftLine",
    "picked",
    "moved",
    "outlines",
    "tool",
    "sketch",
    "aim",
    "hasCursor",
    "hovered",
  ];
  watch([...tracked, ...pointed], draw);
}
