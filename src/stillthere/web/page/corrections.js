// What is believed about the chosen target on this frame, and the corrections made so far.

import { byId, html, icon, iconButton, refill } from "./dom.js";
import { removeCorrection } from "./edits.js";
import { detailsOf } from "./frames.js";
import { seek } from "./player.js";
import { isSolved, rowOf, selectedTarget, state, thingWith, update, watch } from "./store.js";

const LINKS = { occluded: "behind", contained: "in", carried: "by" };
const UNTIL_SOLVED = { in: "in that one", not: "not that one" };

// For live rows, and for the moment before the server's fuller words have come.
function plainWords({ state: name, holders }) {
  const names = holders.map((own) => (/^\d+$/.test(own) ? `holder ${own}` : own)).join(", in ");
  if (LINKS[name] && names) return `${name} ${LINKS[name]} ${names}`;
  return name === "outside" ? "outside the picture" : name;
}

function drawNow() {
  const [target, index] = [selectedTarget(), state.shown?.index];
  const row = target && rowOf(target, index);
  byId("now").hidden = !row && !state.result.frames.size;
  if (!row) return byId("now").replaceChildren(html("span", { class: "muted" }, "This frame has not been tracked."));
  const isSaid = state.project.corrections.some((said) => said.target === target.id && said.frame === index);
  const sureness = row.box ? `${Math.round(100 * row.confidence)}% sure` : "It has no box on this frame";
  const words = (!state.isPlaying && !state.live.has(index) && detailsOf(target)?.words) || plainWords(row);
  byId("now").replaceChildren(
    html("span", { class: "swatch", "data-state": row.state }),
    html(
      "div",
      {},
      html("strong", {}, `${target.name} is ${words}`),
      html("span", { class: "muted" }, isSaid ? (isSolved() ? "As you said" : "Working it out…") : sureness),
    ),
  );
}

function drawCorrection([said, words]) {
  const go = () => {
    update({ selected: said.target });
    seek(said.frame);
  };
  return html(
    "li",
    {},
    icon(said.kind),
    html("span", { class: "words" }, words),
    html("button", { class: "plain", title: "Go there", onclick: go }, `frame ${said.frame}`),
    iconButton("close", "Remove this correction", () => removeCorrection(said)),
  );
}

function drawCorrections() {
  const lines = state.project.corrections.map((said) => {
    const named = said.kind === "in" && thingWith(said.holder);
    const solved = isSolved() && state.result.said[`${said.target} ${said.frame}`];
    const words = named ? `in ${named.name}` : solved || (UNTIL_SOLVED[said.kind] ?? said.kind);
    return [said, `${thingWith(said.target)?.name} is ${words}`];
  });
  refill(byId("corrections"), lines, () => lines.map(drawCorrection));
}

export function setUpCorrections() {
  watch(["project", "unsaved", "result", "live", "shown", "selected", "details", "isPlaying"], drawNow);
  watch(["project", "unsaved", "result"], drawCorrections);
}
