// All that the page knows. Each view is drawn from it, and nothing else holds shared state.

export const state = {
  video: null,
  project: null,
  job: null,
  result: { frames: new Map(), doubts: [], isComplete: true, isFollowed: true },
  live: new Map(), // Frames of the job under way, by number.
  shown: null, // { index, time, bitmap }. Boxes are drawn for this frame and no other.
  wanted: 0, // The frame that is asked for, which `shown` catches up with.
  isPlaying: false,
  view: null, // { x, y, scale }: from the picture's pixels to the stage's.
  tool: null,
  selected: null,
  dragged: null,
  hovered: null, // The box, as text, that a click would name as the holder.
  outlines: new Map(),
  unsaved: 0,
  isOutlining: false,
  isOffline: false,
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

export const targets = () => state.project.objects.filter((thing) => thing.role === "target");

export const shelters = () => state.project.objects.filter((thing) => thing.role === "shelter");

export const selectedTarget = () =>
  targets().find((target) => target.id === state.selected) ?? targets()[0];

export function trackedOn(index) {
  const [solved, live] = [state.result.frames.get(index), state.live.get(index)];
  if (!solved || !live) return solved ?? live ?? { rows: [], holders: [] };
  const others = solved.rows.filter((row) => !live.rows.some((own) => own.target === row.target));
  return { rows: [...others, ...live.rows], holders: others.length ? solved.holders : live.holders };
}

export const holdersOn = (index) =>
  trackedOn(index).holders.filter(({ name }) => !shelters().some((shelter) => shelter.name === name));

export const rowOf = (target, index) => trackedOn(index).rows.find((row) => row.target === target.id);
