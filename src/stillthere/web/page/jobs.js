// The Track button, and the progress of whatever the server is working on.

import { ask, inTurn } from "./api.js";
import { byId, once, setText } from "./dom.js";
import { dismiss, showWhile } from "./notices.js";
import { onEdit, sendEdits } from "./outbox.js";
import { follow, seek } from "./player.js";
import { hasResult, isBusy, isSolved, state, targets, update, watch } from "./store.js";
import { refresh } from "./sync.js";
import { putToolDown } from "./tools.js";

let pace = null;
let tracking = null; // { id, whenDone } of the run that a person started here.
let [isStarting, stoppedId, staleFailureId] = [false, null, null];
let isCorrected = false;

export async function startJob(kind) {
  dismiss("action");
  return (await inTurn(() => sendEdits().then(() => ask("POST", `jobs/${kind}`)))).id;
}

export const canTrack = () => targets().length > 0 && !isBusy() && !isStarting && !isDone();

const isDone = () =>
  state.result.isComplete &&
  targets().length > 0 &&
  targets().every(({ id, frame }) => state.result.frames.get(frame)?.rows.some((row) => row.target === id));

async function startTracking(whenDone) {
  isStarting = true;
  try {
    const id = await startJob("track");
    await refresh();
    tracking = { id, whenDone };
  } finally {
    isStarting = false;
  }
  settle();
}

export async function track() {
  if (!canTrack()) return;
  const from = state.wanted;
  putToolDown();
  update({ picked: null });
  const isStillFollowing = follow();
  await startTracking(() => {
    if (isStillFollowing()) seek(from);
    // Not while a person is in the middle of marking something.
    if (!state.tool && state.picked === null && !document.activeElement.matches("#things input"))
      update({ tab: "check" });
  });
}

function settle() {
  if (!tracking || state.job?.id !== tracking.id || isBusy()) return;
  const { whenDone } = tracking;
  tracking = null;
  if (state.job.status === "done") whenDone();
}

// Where the stored sightings do not answer a correction, its stretch is looked at again unasked.
function catchUp() {
  if (!isCorrected || !isSolved() || isBusy() || isStarting) return;
  isCorrected = false;
  if (hasResult() && !state.result.isComplete) startTracking(() => {});
}

function timeLeft({ id, stage, done, total }) {
  if (pace?.key !== id + stage || !pace.done) pace = { key: id + stage, done, at: Date.now() };
  const seconds = (Date.now() - pace.at) / 1000;
  if (!total || seconds < 3 || done <= pace.done) return "";
  const left = (seconds * (total - done)) / (done - pace.done);
  return left < 90 ? ` · ${Math.ceil(left / 5) * 5} s left` : ` · ${Math.round(left / 60)} min left`;
}

function drawProgress(job) {
  const isLoading = job.kind === "track" && !job.done;
  const isStopping = job.isStopping || job.id === stoppedId;
  const share = job.total && job.done && !isStopping ? job.done / job.total : null;
  const stage = isLoading ? "Loading the model…" : job.stage[0].toUpperCase() + job.stage.slice(1);
  const stopping = isLoading ? "Stopping once the model has loaded…" : "Stopping…";
  if (share === null) byId("job-bar").removeAttribute("value");
  else byId("job-bar").value = share;
  setText(
    "job-text",
    isStopping ? stopping : stage + (share === null ? "" : ` ${Math.floor(100 * share)}%${timeLeft(job)}`),
  );
  byId("cancel").disabled = isStopping;
}

function note() {
  if (!targets().length) return "Point at a target first.";
  if (isDone()) return `All ${state.result.frames.size} frames are tracked.`;
  if (!state.result.frames.size) return "";
  return state.result.isFollowed
    ? "Some of what you marked has not been followed yet."
    : "Not every target has been followed to the end.";
}

function draw() {
  const { job } = state;
  const isMended = job?.id === staleFailureId || (job?.kind === "track" && isDone());
  showWhile("job", !isMended && job?.error);
  byId("job").hidden = !isBusy();
  byId("track").hidden = isBusy() || isDone();
  byId("track").disabled = !targets().length;
  byId("tracking").classList.toggle("done", isDone() && !isBusy());
  setText("track-note", isBusy() ? "" : note());
  if (isBusy()) drawProgress(job);
}

async function cancel() {
  [stoppedId, isCorrected] = [state.job.id, false];
  draw();
  try {
    await ask("DELETE", "jobs");
  } catch (error) {
    stoppedId = null;
    throw error;
  }
  await refresh();
}

export function setUpJobs() {
  byId("track").onclick = once(track);
  byId("cancel").onclick = once(cancel);
  onEdit(({ changes }) => {
    isCorrected ||= changes.some(({ kind }) => kind === "correction");
    if (state.job?.error) staleFailureId = state.job.id;
    draw();
  });
  watch(["job"], settle);
  watch(["job", "result", "project"], draw);
  // Not on the job alone: when one ends, its result is still to come.
  watch(["result"], catchUp);
  watch(["job"], () => state.job?.kind !== "track" && catchUp());
}
