// The chosen target's measures, path and heat map, worked out again whenever the result changes.

import { ask } from "./api.js";
import { byId, html, refill, setText } from "./dom.js";
import { loadFrame } from "./frames.js";
import { drawHeat, drawPath } from "./maps.js";
import { hasResult, selectedTarget, state, targets, thingCalled, update, watch } from "./store.js";

const OWN = { distance: "Distance", speed: "Mean speed", still: "Still", hidden: "Hidden" };
const BY_PLACE = { time: "Time", entries: "Entries", latency: "Latency" };
const DOUBTFUL_SHARE = 0.1;

let measured = { version: null, figures: [], problem: "" };
let isAsking = false;

const numbers = new Intl.NumberFormat("en", {
  maximumSignificantDigits: 3,
  maximumFractionDigits: 0,
  roundingPriority: "morePrecision",
});

function drawFigure(tag, figures, measure, place) {
  const find = (name) => figures.find((figure) => figure[1] === name && figure[2] === place) ?? [];
  const [[, , , value = null, unit], [, , , doubt = 0]] = [find(measure), find(`${measure}_doubtful`)];
  const text = value === null ? "–" : numbers.format(value) + (unit === "count" ? "" : ` ${unit}`);
  const warning = value &&
    doubt >= DOUBTFUL_SHARE && {
      class: "unsure",
      title: `${Math.round(100 * doubt)}% of this rests on doubtful frames`,
    };
  return html(tag, { "data-measure": measure, ...warning }, text);
}

function drawFigures(figures) {
  const places = [...new Set(figures.map((figure) => figure[2]).filter(Boolean))];
  const row = (place) =>
    html(
      "tr",
      { "data-place": place },
      html("th", { scope: "row" }, thingCalled(place) ? place : `holder ${place}`),
      Object.keys(BY_PLACE).map((measure) => drawFigure("td", figures, measure, place)),
    );
  const heads = ["Place", ...Object.values(BY_PLACE)].map((words) => html("th", { scope: "col" }, words));
  const parts = [
    html(
      "dl",
      {},
      Object.entries(OWN).map(([name, words]) =>
        html("div", {}, html("dt", {}, words), drawFigure("dd", figures, name, "")),
      ),
    ),
    ...(places.length
      ? [html("table", {}, html("thead", {}, html("tr", {}, heads)), html("tbody", {}, places.map(row)))]
      : []),
  ];
  const hasUnsure = parts.some((part) => part.querySelector(".unsure"));
  return [...parts, html("p", { class: "muted" }, hasUnsure && "* A tenth or more of this rests on doubtful frames.")];
}

async function measure() {
  const { version } = state.result;
  if (isAsking || measured.version === version || state.failure) return;
  isAsking = true;
  const answer = await ask("GET", "measures").catch((error) => ({ figures: [], problem: error.message }));
  [measured, isAsking] = [{ problem: "", ...answer, version }, false];
  draw();
}

async function draw() {
  const target = selectedTarget();
  byId("measuring").hidden = !target || !hasResult();
  if (byId("measuring").hidden || state.tab !== "check") return;
  measure();
  const names = targets().map(({ id, name }) => [id, name]);
  refill(byId("measured"), names, () => names.map(([value, name]) => html("option", { value }, name)));
  byId("measured").value = target.id;
  byId("measured").hidden = names.length < 2;
  setText("measures-problem", measured.problem);
  refill(
    byId("figures"),
    measured.figures.filter(([id]) => id === target.id),
    drawFigures,
  );
  const backdrop = await loadFrame(target.frame).catch(() => null);
  if (target.id !== selectedTarget()?.id) return;
  drawPath(byId("path"), backdrop?.bitmap, target);
  drawHeat(byId("heat"), backdrop?.bitmap, target);
}

export function setUpMeasures() {
  byId("measured").onchange = (event) => update({ selected: Number(event.target.value) });
  watch(["failure"], () => measured.problem && (measured.version = null));
  watch(["result", "selected", "tab", "failure"], draw);
}
