// Which frame is shown: seeking, stepping, and playing by the frames' own times.

import { byId } from "./dom.js";
import { loadDetails, loadFrame, showDetails } from "./frames.js";
import { dismiss, showError } from "./notices.js";
import { recall, remember, state, update, watch } from "./store.js";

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

// While a picture is on its way, only the newest wish is kept.
async function show(index) {
  update({ wanted: Math.min(Math.max(Math.round(index), 0), lastFrame()) });
  if (isLoading) return;
  isLoading = true;
  while (state.shown?.index !== state.wanted) {
    const asked = state.wanted;
    try {
      const shown = await loadFrame(asked);
      dismiss("frame");
      if (!playing) update({ shown });
      else break;
    } catch (error) {
      showError(error, "frame");
      if (asked !== state.wanted) continue;
      update({ wanted: state.shown?.index ?? state.wanted });
      break;
    }
  }
  isLoading = false;
}

export const togglePlay = () =>
  playing ? pause() : playStretch(state.wanted < lastFrame() ? state.wanted : 0, Infinity);

// Resolves to whether it reached the end.
export async function playStretch(first, last) {
  following = null;
  const own = (playing = {});
  update({ isPlaying: true });
  let [dueAt, time] = [performance.now(), null];
  try {
    for (let index = first; index <= Math.min(last, lastFrame()); index++) {
      const coming = loadFrame(index);
      for (let next = index + 1; next <= Math.min(index + FRAMES_AHEAD, lastFrame()); next++) {
        loadFrame(next);
        if (state.showsMasks) loadDetails(next).catch(() => {});
      }
      const shown = await coming;
      // If pictures come too slowly, the clock waits for them: no frame is skipped.
      dueAt += (1000 * (shown.time - (time ?? shown.time))) / Number(byId("speed").value);
      [dueAt, time] = [Math.max(dueAt, performance.now() - MOST_LATE_MS), shown.time];
      await new Promise((resolve) => setTimeout(resolve, dueAt - performance.now()));
      if (playing !== own) return false;
      update({ shown, wanted: index });
    }
    return true;
  } catch (error) {
    showError(error, "frame");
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
  // After a choice with the mouse, Space should play and not open the list again.
  let isByMouse = false;
  byId("speed").addEventListener("pointerdown", () => (isByMouse = true));
  byId("speed").addEventListener("keydown", () => (isByMouse = false));
  byId("speed").onchange = (event) => isByMouse && event.target.blur();
  number.onfocus = pause;
  number.onchange = () => {
    seek(number.value === "" ? state.wanted : Number(number.value));
    number.value = state.wanted;
  };
  number.onkeydown = ({ key }) => {
    if (key === "Enter" || key === "Escape") byId("stage").focus({ preventScroll: true });
  };
  watch(["video"], () => {
    number.max = lastFrame();
    byId("last-frame").textContent = `of ${lastFrame()}`;
  });
  watch(["wanted"], () => (number.value = state.wanted));
  watch(["shown"], () => {
    byId("clock").textContent = clockText(state.shown?.time ?? 0);
    if (state.shown) remember("frame", state.shown.index);
  });
  watch(["isPlaying"], () => {
    byId("play")
      .querySelector("use")
      .setAttribute("href", `/page/icons.svg#${state.isPlaying ? "pause" : "play"}`);
    byId("play").setAttribute("aria-label", state.isPlaying ? "Pause" : "Play");
  });
  watch(["shown", "result", "failure"], showDetails);
  watch(["live"], () => following && state.live.size && show([...state.live.keys()].at(-1)));
  state.wanted = recall("frame") ?? firstFrame;
  number.value = state.wanted;
  watch(["failure", "video"], () => {
    if (state.failure || state.video.problem) return;
    dismiss("frame");
    if (!state.shown) show(state.wanted);
  });
}
