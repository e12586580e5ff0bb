// The Track button, and the progress of whatever the server is working on.

import { ask } from "./api.js";
import { byId } from "./dom.js";
import { showError } from "./notices.js";
import { follow, seek } from "./player.js";
import { state, targets, update, watch } from "./store.js";
import { inTurn, refresh } from "./sync.js";

const endings = new Map();
let pace = null;

// Resolves once the job has begun. `whenDone` is called only if it ends well.
export async function startJob(kind, whenDone = () => {}) {
  const { id } = await inTurn(() => ask("POST", `jobs/${kind}`));
  endings.set(id, whenDone);
  await refresh();
  settle();
}

export async function track() {
  if (byId("track").disabled || byId("track").hidden) return;
  const from = state.wanted;
  update({ tool: null });
  const isStillFollowing = follow();
  await startJob("track", () => isStillFollowing() && seek(from));
}

function settle() {
  const { job } = state;
  if (!job || job.status === "running" || !endings.has(job.id)) return;
  const whenDone = endings.get(job.id);
  endings.delete(job.id);
  if (job.status === "done") whenDone();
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
  const stage = isLoading ? "Loading the model…" : job.stage[0].toUpperCase() + job.stage.slice(1);
  const share = job.total && job.done ? job.done / job.total : null;
  if (share === null) byId("job-bar").removeAttribute("value");
  else byId("job-bar").value = share;
  byId("job-text").textContent = stage + (share === null ? "" : ` ${Math.floor(100 * share)}%${timeLeft(job)}`);
}

function note() {
  const { frames, isComplete, isFollowed } = state.result;
  if (!targets().length) return "Point at a target first.";
  if (isComplete) return `All ${frames.size} frames are tracked.`;
  return isFollowed
    ? "Some of what you marked has not been followed yet."
    : "Not every target has been followed to the end.";
}

export function setUpJobs() {
  byId("track").onclick = track;
  byId("cancel").onclick = () => ask("DELETE", "jobs").then(refresh);
  watch(["job"], () => {
    if (state.job?.error) showError(state.job.error);
    settle();
  });
  watch(["job", "result", "project"], () => {
    const isBusy = state.job?.status === "running";
    const hasTargets = targets().length > 0;
    const isDone = hasTargets && state.result.isComplete && state.result.frames.size > 0;
    byId("job").hidden = !isBusy;
    byId("track").hidden = isBusy || isDone;
    byId("track").disabled = !hasTargets;
    byId("track-note").textContent = isBusy || (hasTargets && !state.result.frames.size) ? "" : note();
    if (isBusy) drawProgress(state.job);
  });
}
