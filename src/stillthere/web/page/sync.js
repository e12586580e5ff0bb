// Keeps the store in step with the server, which holds the truth.

import { NO_ANSWER, Offline, ask } from "./api.js";
import { dismiss, showError, showNews } from "./notices.js";
import { state, update } from "./store.js";

const POLL_MS = { busy: 300, idle: 1500 };

let queue = Promise.resolve();
let resultVersion = null;
let solving = null;
let liveCount = 0;
let pollFailure = null;
const warned = new Set();

// One request at a time, so that a slow answer never replaces a newer one.
export function inTurn(task) {
  const done = queue.then(task);
  queue = done.catch(() => {});
  return done;
}

export async function refresh() {
  const version = await inTurn(readState);
  if (solving) await solving;
  if (version !== resultVersion) await (solving ??= readResult().finally(() => (solving = null)));
}

export function keepRefreshing() {
  const poll = async () => {
    try {
      await refresh();
      dismiss(pollFailure);
      dismiss(NO_ANSWER); // Another request may have met an outage that fell between two polls.
      pollFailure = null;
      update({ isOffline: false });
    } catch (error) {
      if (error.message !== pollFailure) {
        dismiss(pollFailure);
        showError(error);
      }
      pollFailure = error.message;
      update({ isOffline: error instanceof Offline });
    }
  };
  let [isPolling, polledAt] = [false, 0];
  setInterval(async () => {
    const isDue = state.job?.status === "running" || Date.now() - polledAt > POLL_MS.idle;
    if (isPolling || !isDue) return;
    isPolling = true;
    await poll();
    [isPolling, polledAt] = [false, Date.now()];
  }, POLL_MS.busy);
}

// `makeBody` runs when its turn comes, on the project as it then is. Resolves to whether it was saved.
export async function save(method, path, makeBody = () => ({})) {
  update({ unsaved: state.unsaved + 1 });
  let isSaved = true;
  try {
    await inTurn(async () => {
      const body = { ...makeBody(state.project), revision: state.project.revision };
      update({ project: await ask(method, path, body) });
    });
  } catch (error) {
    isSaved = false;
    showError(error);
  }
  update({ unsaved: state.unsaved - 1 });
  await refresh().catch(showError);
  return isSaved;
}

async function readState() {
  const query = new URLSearchParams({ job: state.job?.id ?? "", since: liveCount });
  const { video, project, job, version } = await ask("GET", `state?${query}`);
  if (state.video && video.fingerprint !== state.video.fingerprint) {
    location.reload(); // Another video is now served at this address.
    return resultVersion;
  }
  if (state.project && project.revision !== state.project.revision) {
    showNews("The project was changed in another tab or program.\nThis page now shows that change.");
  }
  for (const warning of video.warnings.filter((each) => !warned.has(each))) {
    warned.add(warning);
    showError(warning);
  }
  const { live: fresh = [], ...progress } = job ?? {};
  const isSameJob = job?.id === state.job?.id;
  liveCount = (isSameJob ? liveCount : 0) + fresh.length;
  const earlier = isSameJob ? state.live : [];
  update({
    ...changed({ video, project, job: job && progress }),
    live: fresh.length || !isSameJob ? new Map([...earlier, ...fresh.map(unpack)]) : state.live,
  });
  if (job?.status !== "running" && version === resultVersion && state.live.size) update({ live: new Map() });
  return version;
}

async function readResult() {
  const { version, frames, ...rest } = await ask("GET", "result");
  resultVersion = version;
  const live = state.job?.status === "running" ? state.live : new Map();
  update({ result: { ...rest, frames: new Map(frames.map(unpack)) }, live });
}

const changed = (values) =>
  Object.fromEntries(
    Object.entries(values).filter(([key, value]) => JSON.stringify(value) !== JSON.stringify(state[key])),
  );

const unpack = ([index, rows, holders]) => [
  index,
  {
    rows: rows.map(([target, state, confidence, box, holders]) => ({ target, state, confidence, box, holders })),
    holders: holders.map(([name, box]) => ({ name, box })),
  },
];
