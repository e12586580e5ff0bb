// Keeps the store in step with the server, which holds the truth.

import { ask, askBriefly, inTurn } from "./api.js";
import { showWhile } from "./notices.js";
import { onEdit, sendEdits, takeUp } from "./outbox.js";
import { isBusy, state, update, updateIfOther } from "./store.js";

const POLL_MS = { busy: 300, idle: 1200 };
const TYPING_PAUSE_MS = 250;

let solving = null;
let liveCount = 0;
let typingTimer = null;

// Resolves once the page shows all that was done before the call, or has said why it cannot.
export async function refresh() {
  try {
    const version = await inTurn(exchange);
    await solving?.catch(() => {});
    if (version !== state.result.version) await (solving ??= readResult().finally(() => (solving = null)));
    update({ failure: null });
  } catch (failure) {
    update({ failure });
  }
  showWhile("server", state.failure);
}

export function keepRefreshing() {
  let [isPolling, polledAt] = [false, 0];
  setInterval(async () => {
    const isDue = isBusy() || state.failure || Date.now() - polledAt > POLL_MS.idle;
    if (isPolling || !isDue) return;
    isPolling = true;
    await refresh();
    [isPolling, polledAt] = [false, Date.now()];
  }, POLL_MS.busy);
  onEdit(({ isTyped }) => {
    clearTimeout(typingTimer);
    typingTimer = setTimeout(refresh, isTyped ? TYPING_PAUSE_MS : 0);
  });
}

// After an outage, the state comes first: it tells whether this is still the same project's server.
async function exchange() {
  if (state.failure || !state.project) await readState();
  await sendEdits();
  return readState();
}

async function readState() {
  const query = new URLSearchParams({ job: state.job?.id ?? "", since: liveCount });
  const { video, project, job, version } = await askBriefly("GET", `state?${query}`);
  if (state.video && (video.fingerprint !== state.video.fingerprint || video.projectPath !== state.video.projectPath)) {
    location.reload(); // Another project is now served at this address, and must get none of these edits.
    return new Promise(() => {});
  }
  const { live: fresh = [], ...progress } = job ?? {};
  const isSameJob = job?.id === state.job?.id;
  liveCount = (isSameJob ? liveCount : 0) + fresh.length;
  updateIfOther({ video });
  takeUp(project);
  updateIfOther({ job: job && progress });
  if (fresh.length || !isSameJob) update({ live: new Map([...(isSameJob ? state.live : []), ...fresh.map(unpack)]) });
  if (!isBusy() && version === state.result.version && state.live.size) update({ live: new Map() });
  showWhile("video", video.problem);
  showWhile("damage", video.warnings.length && video.warnings.join("\n"));
  showWhile(
    "file",
    project.isRemoved && `${video.projectPath} has been moved or deleted.\nThe next change writes it again.`,
  );
  return version;
}

async function readResult() {
  const { frames, ...rest } = await ask("GET", "result");
  update({ result: { ...rest, frames: new Map(frames.map(unpack)) }, live: isBusy() ? state.live : new Map() });
}

const unpack = ([index, time, rows, holders]) => [
  index,
  {
    time,
    rows: rows.map(([target, state, confidence, box, holders]) => ({ target, state, confidence, box, holders })),
    holders: holders.map(([name, box]) => ({ name, box })),
  },
];
