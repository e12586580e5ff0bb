// All that the page knows. Each view is drawn from it, and nothing else holds shared state.

export const state = {
  video: null,
  project: null, // As it is saved, with this tab's unsaved edits on top.
  unsaved: 0,
  drafts: new Map(), // By field: text that cannot be saved as it is, and why.
  draftLine: null, // A scale that has no length yet.
  canUndo: false,
  canRedo: false,
  failure: null, // Why the page is not in step with the server.
  job: null,
  result: { version: null, frames: new Map(), doubts: [], said: {}, isComplete: true, isFollowed: true },
  live: new Map(), // Frames of the job under way, by number.
  details: null, // The answers and masks that came last.
  passed: [], // Doubtful stretches that a person found right.
  isAnswering: false,
  shown: null, // { index, time, bitmap }. Boxes are drawn for this frame and no other.
  wanted: 0, // The frame that is asked for, which `shown` catches up with.
  isPlaying: false,
  view: null, // { x, y, across, down, zoom }: from the picture's pixels to the stage's.
  showsMasks: true,
  tab: "mark",
  tool: null,
  shape: "box", // That of the next zone or shelter.
  sketch: [], // The points so far of what is being drawn.
  aim: null, // Where the tool points, in the picture.
  hasCursor: false, // Whether the keyboard does the aiming.
  selected: null, // The target that corrections are about.
  picked: null, // What is being reshaped or refined: an id, or "scale".
  moved: null, // Its place while it is dragged.
  hovered: null, // The box that a click would name.
  outlines: new Map(),
  isOutlining: false,
};

const watchers = [];

export function watch(keys, draw) {
  watchers.push({ keys, draw });
  draw();
}

export function update(changes) {
  const changed = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  for (const { keys, draw } of watchers) if (keys.some((key) => changed.includes(key))) draw();
}

// For values that are made anew each time, and are mostly the same.
export function updateIfOther(values) {
  const isOther = ([key, value]) => JSON.stringify(value) !== JSON.stringify(state[key]);
  update(Object.fromEntries(Object.entries(values).filter(isOther)));
}

export function setDraft(key, draft) {
  const others = [...state.drafts].filter(([own]) => own !== key);
  update({ drafts: new Map(draft ? [...others, [key, draft]] : others) });
}

// What outlasts a reload: for this tab alone, unless another storage is given.
const storageKey = (name) => `${name} ${state.video.fingerprint} ${state.video.projectPath}`;
export const recall = (name, storage = sessionStorage) => JSON.parse(storage.getItem(storageKey(name)));
export const remember = (name, value, storage = sessionStorage) =>
  storage.setItem(storageKey(name), JSON.stringify(value));

const withRole = (...roles) => state.project.objects.filter((thing) => roles.includes(thing.role));
export const targets = () => withRole("target");
export const shelters = () => withRole("shelter");
export const regions = () => withRole("zone", "shelter");
export const isFixed = (thing) => thing.role === "zone" || thing.role === "shelter";
export const thingWith = (id) => state.project.objects.find((thing) => thing.id === id);
export const thingCalled = (name) => state.project.objects.find((thing) => thing.name === name);
export const selectedTarget = () => targets().find((target) => target.id === state.selected) ?? targets()[0];
export const isBusy = () => state.job?.status === "running";
export const isSolved = () => !state.unsaved && Boolean(state.result.version?.startsWith(state.project.revision));
export const hasResult = () => state.result.isFollowed && state.result.frames.size > 0;

export function trackedOn(index) {
  const [solved, live] = [state.result.frames.get(index), state.live.get(index)];
  if (!solved || !live) return solved ?? live ?? { rows: [], holders: [] };
  const others = solved.rows.filter((row) => !live.rows.some((own) => own.target === row.target));
  return { rows: [...others, ...live.rows], holders: others.length ? solved.holders : live.holders };
}

export const holdersOn = (index) =>
  trackedOn(index).holders.filter(({ name }) => !shelters().some((shelter) => shelter.name === name));

export const rowOf = (target, index) => trackedOn(index).rows.find((row) => row.target === target.id);
