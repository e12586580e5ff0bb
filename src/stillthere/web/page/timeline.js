// A lane for each target: its states as textured strips, with its confidence above them.

import { byId, html, refill, svg } from "./dom.js";
import { clockText, seek } from "./player.js";
import { openDoubts } from "./review.js";
import { rowOf, selectedTarget, state, targets, update, watch } from "./store.js";

const STATES = ["visible", "occluded", "contained", "carried", "outside", "lost"];
const TICK_STEPS = [1, 2, 5];
const TICK_SPACE_PX = 70;

const percent = (frames) => `${(100 * frames) / state.video.frames}%`;

function spellsOf(rows) {
  const spells = [];
  rows.forEach((row, frame) => {
    if (!row) return;
    const last = spells.at(-1);
    if (last?.end === frame && last.state === row.state) last.end++;
    else spells.push({ state: row.state, start: frame, end: frame + 1 });
  });
  return spells;
}

// Where a pixel stands for many frames, it shows the least sure of them.
function confidencePath(rows) {
  const stride = Math.ceil(rows.length / Math.max(byId("lanes").clientWidth, 1));
  let path = "M0 1";
  for (let start = 0; start < rows.length; start += stride) {
    const least = Math.min(...rows.slice(start, start + stride).map((row) => row?.confidence ?? 0));
    path += `V${(1 - least).toFixed(2)}H${Math.min(start + stride, rows.length)}`;
  }
  return `${path}V1Z`;
}

function drawLane(target) {
  const rows = Array.from({ length: state.video.frames }, (_, frame) => rowOf(target, frame));
  const spells = spellsOf(rows).map(({ state: name, start, end }) =>
    html("div", {
      class: "spell",
      "data-state": name,
      title: `${name}, frames ${start} to ${end - 1}`,
      style: { left: percent(start), width: percent(end - start) },
    }),
  );
  const pin =
    (kind) =>
    ({ frame }) =>
      html("span", { class: `pin ${kind}`, style: { left: percent(frame + 0.5) } });
  const stretch = ({ first, last }) =>
    html("span", { class: "doubtful", style: { left: percent(first), width: percent(last + 1 - first) } });
  const isOwn = (each) => each.target === target.id;
  return html(
    "div",
    { class: "lane", onpointerdown: () => update({ selected: target.id }) },
    svg(
      "svg",
      { viewBox: `0 0 ${rows.length} 1`, preserveAspectRatio: "none" },
      svg("path", { d: confidencePath(rows) }),
    ),
    html("div", { class: "spells" }, spells),
    pin("pointed")(target),
    openDoubts()
      .filter(isOwn)
      .flatMap((doubt) => [stretch(doubt), pin("doubt")(doubt)]),
    state.project.corrections.filter(isOwn).map(pin("said")),
  );
}

// It counts frames, since they need not be evenly spaced in time.
function drawRuler() {
  const least = (TICK_SPACE_PX * state.video.frames) / Math.max(byId("lanes").clientWidth, 1);
  const power = 10 ** Math.max(Math.floor(Math.log10(least)), 0);
  const spacing = power * (TICK_STEPS.find((step) => step * power >= least) ?? 10);
  const ticks = [];
  for (let frame = 0; frame < state.video.frames - least / 2; frame += spacing) {
    ticks.push(html("span", { style: { left: percent(frame) } }, String(frame)));
  }
  byId("ruler").replaceChildren(...ticks);
}

function drawNames() {
  const button = ([id, name, isSelected]) =>
    html(
      "button",
      { class: "plain", title: name, "aria-current": isSelected, onclick: () => update({ selected: id }) },
      name,
    );
  const names = targets().map(({ id, name }) => [id, name, id === selectedTarget().id]);
  refill(byId("lane-names"), names, () => names.map(button));
}

function drawLanes() {
  drawRuler();
  byId("strips").replaceChildren(...targets().map(drawLane));
}

export function setUpTimeline() {
  const lanes = byId("lanes");
  const scrub = ({ clientX }) => {
    const { left, width } = lanes.getBoundingClientRect();
    seek(Math.floor(((clientX - left) / width) * state.video.frames));
  };
  lanes.onpointerdown = (event) => {
    if (event.button) return;
    lanes.setPointerCapture(event.pointerId);
    scrub(event);
  };
  lanes.onpointermove = (event) => lanes.hasPointerCapture(event.pointerId) && scrub(event);
  const entry = (look, words) => html("li", {}, html("span", look), words);
  byId("legend").append(
    ...STATES.map((name) => entry({ class: "swatch", "data-state": name }, name)),
    entry({ class: "swatch sureness" }, "confidence"),
    entry({ class: "pin doubt" }, "to check"),
    entry({ class: "pin said" }, "corrected"),
  );
  watch(["project", "selected"], drawNames);
  watch(["video", "project", "result", "live", "passed"], drawLanes);
  new ResizeObserver(() => requestAnimationFrame(drawLanes)).observe(lanes);
  watch(["wanted", "video", "shown"], () => {
    byId("playhead").style.left = percent(state.wanted + 0.5);
    lanes.setAttribute("aria-valuemax", state.video.frames - 1);
    lanes.setAttribute("aria-valuenow", state.wanted);
    lanes.setAttribute("aria-valuetext", `frame ${state.wanted}, ${clockText(state.shown?.time ?? 0)}`);
  });
}
