// Starts the page.

import { setUpCorrections } from "./corrections.js";
import { byId, icon } from "./dom.js";
import { setUpDownloads } from "./downloads.js";
import { redo, undo } from "./edits.js";
import { setUpJobs } from "./jobs.js";
import { setUpKeys } from "./keys.js";
import { showError } from "./notices.js";
import { setUpOverlay } from "./overlay.js";
import { setUpPlayer } from "./player.js";
import { setUpPointer } from "./pointer.js";
import { setUpStage } from "./stage.js";
import { state, targets, update, watch } from "./store.js";
import { keepRefreshing, refresh } from "./sync.js";
import { setUpThings } from "./things.js";
import { setUpTimeline } from "./timeline.js";
import { setUpTools } from "./tools.js";

function setUpHeader() {
  document.title = `${state.video.name} · stillthere`;
  byId("video-name").textContent = state.video.name;
  byId("saved").title = state.video.projectPath;
  byId("undo").onclick = undo;
  byId("redo").onclick = redo;
  watch(["project", "unsaved", "isOffline"], () => {
    const { objects, canUndo, canRedo } = state.project;
    const settled = objects.length || canUndo || canRedo ? "Saved" : "";
    byId("saved").textContent = state.isOffline ? "Not connected" : state.unsaved ? "Saving…" : settled;
    byId("undo").disabled = !canUndo;
    byId("redo").disabled = !canRedo;
  });
}

async function start() {
  for (const button of document.querySelectorAll("[data-icon]")) button.prepend(icon(button.dataset.icon));
  // A result that cannot be worked out must not keep a person from mending its cause.
  await refresh().catch((error) => (state.project ? showError(error) : Promise.reject(error)));
  update({ tool: targets().length ? null : "target" });
  setUpHeader();
  setUpStage();
  setUpOverlay();
  setUpPointer();
  setUpTools();
  setUpThings();
  setUpJobs();
  setUpCorrections();
  setUpTimeline();
  setUpDownloads();
  setUpKeys();
  setUpPlayer(targets()[0]?.frame ?? 0);
  keepRefreshing();
}

window.addEventListener("unhandledrejection", (event) => showError(event.reason));
window.addEventListener("error", (event) => event.error && showError(event.error));
window.addEventListener("beforeunload", (event) => state.unsaved && event.preventDefault());
start();
