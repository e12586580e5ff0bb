// Which frame is shown: seeking, stepping, and playing by the frames' own times.

import { byId, html } from "./dom.js";
import { loadFrame } from "./frames.js";
import { showError } from "./notices.js";
import { state, update, watch } from "./store.js";

const FRAMES_AHEAD = 3;
const MOST_LATE_MS = 150;

let isLoading = false;
let following = null;
let playing = null;

export const lastFrame = () => state.video.frames - 1;

export function seek(index) {
  following = null;
  pause();
  show(index);
}

export const step = (frames) => seek(state.wanted + frames);

export function pause() {
  playing = null;
  update({ isPlaying: false });
}

// Show frames as they are tracked, until the person takes over. Returns a test for that.
export function follow() {
  pause();
  const own = (following = {});
  return () => following === own;
}

export function seekDoubt(direction) {
  const doubts = direction > 0 ? state.result.doubts : [...state.result.doubts].reverse();
  const doubt = doubts.find(({ frame }) => (frame - state.wanted) * direction > 0) ?? doubts[0];
  if (!doubt) return;
  update({ selected: doubt.target });
  seek(doubt.frame);
}

// While a picture is on its way, only the newest wish is kept.
async function show(index) {
  update({ wanted: Math.min(Math.max(Math.round(index), 0), lastFrame()) });
  if (isLoading) return;
  isLoading = true;
  while (state.shown?.index !== state.wanted) {
    const asked = state.wanted;
    try {
      const shown = await loadFrame(asked);
      if (!playing) update({ shown });
      else break;
    } catch (error) {
      showError(error);
      if (asked !== state.wanted) continue;
      update({ wanted: state.shown?.index ?? 0 });
      break;
    }
  }
  isLoading = false;
}

export async function togglePlay() {
  following = null;
  if (playing) return pause();
  const own = (playing = {});
  update({ isPlaying: true });
  let [dueAt, time] = [performance.now(), null];
  try {
    for (let index = state.wanted < lastFrame() ? state.wanted : 0; index <= lastFrame(); index++) {
      const coming = loadFrame(index);
      for (let next = index + 1; next <= Math.min(index + FRAMES_AHEAD, lastFrame()); next++) loadFrame(next);
      const shown = await coming;
      // If pictures come too slowly, the clock waits for them: no frame is skipped.
      dueAt += (1000 * (shown.time - (time ?? shown.time))) / Number(byId("speed").value);
      [dueAt, time] = [Math.max(dueAt, performance.now() - MOST_LATE_MS), shown.time];
      await new Promise((resolve) => setTimeout(resolve, dueAt - performance.now()));
      if (playing !== own) return;
      update({ shown, wanted: index });
    }
  } finally {
    if (playing === own) pause();
  }
}

export function clockText(seconds, digits = 2) {
  const rounded = Number(seconds.toFixed(digits));
  const rest = (rounded % 60).toFixed(digits).padStart(digits ? digits + 3 : 2, "0");
  return `${Math.floor(rounded / 60)}:${rest}`;
}

export function setUpPlayer(firstFrame) {
  const number = byId("frame-number");
  byId("play").onclick = togglePlay;
  byId("step-back").onclick = () => step(-1);
  byId("step-on").onclick = () => step(1);
  byId("next-doubt").onclick = () => seekDoubt(1);
  byId("speed").onchange = (event) => event.target.blur();
  number.onfocus = pause;
  number.onchange = () => {
    seek(number.value === "" ? state.wanted : Number(number.value));
    number.value = state.wanted;
    number.blur();
  };
  watch(["video"], () => {
    number.max = lastFrame();
    byId("last-frame").textContent = `of ${lastFrame()}`;
  });
  watch(["wanted"], () => (number.value = state.wanted));
  watch(["shown"], () => {
    byId("clock").textContent = clockText(state.shown?.time ?? 0);
    if (state.shown) sessionStorage.setItem(state.video.fingerprint, state.shown.index);
  });
  watch(["isPlaying"], () => {
    byId("play").querySelector("use").setAttribute("href", `/page/icons.svg#${state.isPlaying ? "pause" : "play"}`);
    byId("play").setAttribute("aria-label", state.isPlaying ? "Pause" : "Play");
  });
  watch(["result"], () => {
    const { doubts, frames } = state.result;
    byId("next-doubt").hidden = !frames.size;
    byId("next-doubt").disabled = !doubts.length;
    byId("next-doubt").lastChild.replaceChildren(String(doubts.length), html("span", { class: "wide" }, " to check"));
  });
  watch(["live"], () => following && state.live.size && show([...state.live.keys()].at(-1)));
  show(Number(sessionStorage.getItem(state.video.fingerprint) ?? firstFrame));
}
