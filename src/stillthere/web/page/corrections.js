// What is believed about the chosen target on this frame, and the corrections made so far.

import { byId, html, icon, iconButton } from "./dom.js";
import { removeCorrection } from "./edits.js";
import { rowOf, selectedTarget, state, targets, update, watch } from "./store.js";
import { frameButton } from "./things.js";

const holderWords = (holders) => holders.map((name) => (/^\d+$/.test(name) ? `holder ${name}` : name)).join(", in ");

function inWords({ state: name, holders }) {
  const link = { occluded: "behind", contained: "in", carried: "by" }[name];
  if (link && holders.length) return `${name} ${link} ${holderWords(holders)}`;
  return name === "outside" ? "outside the picture" : name;
}

function drawNow() {
  const target = selectedTarget();
  const row = target && state.shown && rowOf(target, state.shown.index);
  if (!row) {
    const words = state.result.frames.size ? "This frame has not been tracked." : "After tracking, mend any mistake here.";
    return byId("now").replaceChildren(html("span", { class: "muted" }, words));
  }
  const isSaid = state.project.corrections.some((said) => said.target === target.id && said.frame === state.shown.index);
  const sureness = row.box ? `${Math.round(100 * row.confidence)}% sure` : "It has no box on this frame";
  const sentence = `${target.name} is ${inWords(row)}`;
  byId("now").replaceChildren(
    html("span", { class: "swatch", "data-state": row.state }),
    html(
      "div",
      {},
      html("strong", { title: sentence }, sentence),
      html("span", { class: "muted" }, isSaid ? "As you said" : sureness),
    ),
  );
}

function drawCorrection(said) {
  const target = targets().find(({ id }) => id === said.target);
  const holders = rowOf(target, said.frame)?.holders.slice(0, 1) ?? [];
  const words = said.kind === "in" ? `in ${holderWords(holders) || "that one"}` : said.kind;
  return html(
    "li",
    {},
    icon(said.kind),
    html("span", { class: "words" }, `${target.name} is ${words}`),
    frameButton(said.frame, () => update({ selected: target.id })),
    iconButton("close", "Remove this correction", () => removeCorrection(said)),
  );
}

export function setUpCorrections() {
  watch(["project", "result", "live", "shown", "selected"], drawNow);
  watch(["result"], () => {
    const { frames, isFollowed } = state.result;
    byId("correcting").classList.toggle("ready", isFollowed && frames.size > 0);
  });
  watch(["project", "result"], () =>
    byId("corrections").replaceChildren(...state.project.corrections.map(drawCorrection)),
  );
}
