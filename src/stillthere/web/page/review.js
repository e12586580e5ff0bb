// The queue of doubtful stretches, and the answers that can be given on the frame that is shown.

import { byId, counted, html, once, refill, setText } from "./dom.js";
import { correct } from "./edits.js";
import { detailsOf, loadDetails } from "./frames.js";
import { playStretch, seek } from "./player.js";
import { hasResult, recall, remember, selectedTarget, state, thingWith, update, watch } from "./store.js";
import { refresh } from "./sync.js";

export const ANSWER_KEYS = "ABCDE";

const covers = (doubt, target, frame) => doubt.target === target && doubt.first <= frame && frame <= doubt.last;
const framesOf = ({ first, last }) => (first === last ? `frame ${first}` : `frames ${first} to ${last}`);

// Its states and holders over a stretch.
function storyOf({ target, first, last }) {
  const story = [];
  for (let frame = first; frame <= last; frame++) {
    const row = state.result.frames.get(frame)?.rows.find((own) => own.target === target);
    const words = `${row?.state} ${row?.holders}`;
    if (words !== story.at(-1)) story.push(words);
  }
  return story.join();
}

// Agreeing corrects one frame, and would leave the rest of its stretch to be asked about again.
// That rest is passed for as long as the agreement stands and the rows tell the same story.
function stillPassed() {
  const isSaid = ({ target, frame }) =>
    state.project.corrections.some((said) => said.target === target && said.frame === frame);
  return state.passed.filter((own) => (!own.isCorrected || isSaid(own)) && own.story === storyOf(own));
}

let queue = { from: [], doubts: [] };

// Worst first. One that has just been answered goes before the server has said so.
export function openDoubts() {
  const from = [state.result, state.project, state.passed];
  if (from.every((own, at) => own === queue.from[at])) return queue.doubts;
  const passed = stillPassed();
  const isOpen = (doubt) =>
    thingWith(doubt.target) &&
    !passed.some((own) => covers(own, doubt.target, doubt.first) && covers(own, doubt.target, doubt.last)) &&
    !state.project.corrections.some(({ target, frame }) => covers(doubt, target, frame));
  queue = { from, doubts: state.result.doubts.filter(isOpen) };
  return queue.doubts;
}

export function currentDoubt() {
  const around = openDoubts().filter((doubt) => covers(doubt, selectedTarget().id, state.wanted));
  return around.find(({ frame }) => frame === state.wanted) ?? around[0];
}

export async function playDoubt() {
  const doubt = currentDoubt();
  if (doubt && (await playStretch(doubt.first, doubt.last))) seek(doubt.frame);
}

function visit(doubt) {
  if (!doubt) return;
  update({ selected: doubt.target, tab: "check", picked: null });
  seek(doubt.frame);
}

export function seekDoubt(direction) {
  const doubts = openDoubts();
  const at = doubts.indexOf(currentDoubt());
  visit(at < 0 ? doubts.at(Math.min(direction, 0)) : doubts.at((at + direction) % doubts.length));
}

// In the queue, it goes on to the next doubt once the result has taken the answer in.
export async function giveAnswer(at) {
  const [target, frame, doubt] = [selectedTarget(), state.wanted, currentDoubt()];
  if (!target || state.tab !== "check" || state.isAnswering || state.isPlaying || (at === 0 && !doubt)) return;
  const place = openDoubts().indexOf(doubt);
  update({ isAnswering: true });
  try {
    const answer = (await loadDetails(frame)).targets[target.id]?.answers[at];
    if (!answer) return;
    const isCorrected = answer.corrections.length > 0;
    if (isCorrected) correct(...answer.corrections);
    if (at === 0) update({ passed: [...state.passed, { ...doubt, frame, isCorrected, story: storyOf(doubt) }] });
    await refresh();
    if (doubt && state.wanted === frame) visit(openDoubts()[place] ?? openDoubts()[0]);
  } finally {
    update({ isAnswering: false, hovered: null });
  }
}

export const acceptOrVisit = () => (state.tab === "check" && currentDoubt() ? giveAnswer(0) : seekDoubt(1));

function drawAnswer({ kind, words, chance, box }, at) {
  const point = () => update({ hovered: box });
  const leave = () => update({ hovered: null });
  return html(
    "button",
    {
      "data-kind": kind,
      onclick: once(() => giveAnswer(at)),
      onpointerenter: point,
      onpointerleave: leave,
      onfocus: point,
      onblur: leave,
    },
    html("kbd", { "aria-hidden": true }, at ? ANSWER_KEYS[at] : "Enter"),
    html("span", {}, words),
    chance !== null && html("span", { class: "muted" }, `${Math.round(100 * chance)}%`),
  );
}

// Until a frame's answers have come, the last ones keep their room, so that nothing below jumps.
function drawAnswers() {
  const target = selectedTarget();
  const isTracked = target && state.result.frames.has(state.wanted);
  const answers = isTracked
    ? !state.isPlaying && state.shown?.index === state.wanted && detailsOf(target)?.answers
    : [];
  byId("answers").setAttribute("aria-busy", !answers || state.isAnswering);
  if (!answers) return;
  const from = currentDoubt() ? 0 : 1;
  refill(byId("answers"), [answers, from], () => answers.map(drawAnswer).slice(from));
}

function drawQueue() {
  const [doubts, doubt] = [openDoubts(), currentDoubt()];
  const title = doubt ? `${doubts.indexOf(doubt) + 1} of ${doubts.length} to check` : `${doubts.length} to check`;
  setText("queue-title", !hasResult() ? "Check" : doubts.length ? title : "Nothing stands out");
  setText("queue-count", doubts.length ? String(doubts.length) : "");
  const none = "That does not prove it right: play it through once.";
  const rest = doubts.length ? "" : hasResult() ? none : "Once it is tracked, the doubtful stretches are listed here.";
  setText("reason", doubt ? `${doubt.reason[0].toUpperCase()}${doubt.reason.slice(1)} (${framesOf(doubt)}).` : rest);
  byId("reason").classList.toggle("muted", !doubt);
  byId("doubt-before").hidden = byId("doubt-next").hidden = !doubt || doubts.length < 2;
  byId("play-doubt").hidden = !doubt || doubt.first === doubt.last;
  byId("begin-checking").hidden = !doubts.length || Boolean(doubt);
  byId("all-doubts").hidden = doubts.length < 2;
  setText("all-doubts-title", `All ${counted(doubts.length, "doubt")}`);
  const lines = doubts.map((own) => [own, thingWith(own.target).name, own === doubt]);
  refill(byId("doubts"), lines, () =>
    lines.map(([own, name, isCurrent]) => {
      const words = [html("strong", {}, `${name}, ${framesOf(own)}`), html("span", { class: "muted" }, own.reason)];
      return html(
        "li",
        { "aria-current": isCurrent },
        html("button", { class: "plain", onclick: () => visit(own) }, words),
      );
    }),
  );
}

export function setUpReview() {
  update({ passed: recall("passed", localStorage) ?? [] });
  watch(["passed"], () => state.passed.length && remember("passed", state.passed, localStorage));
  byId("play-doubt").onclick = playDoubt;
  byId("doubt-before").onclick = () => seekDoubt(-1);
  byId("doubt-next").onclick = byId("begin-checking").onclick = () => seekDoubt(1);
  const keys = ["result", "project", "passed", "selected", "wanted"];
  watch(keys, drawQueue);
  watch([...keys, "shown", "details", "isPlaying", "isAnswering"], drawAnswers);
}
