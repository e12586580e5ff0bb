// Starts the page.

import { Offline } from "./api.js";
import { setUpCorrections } from "./corrections.js";
import { byId, icon, setText } from "./dom.js";
import { setUpDownloads } from "./downloads.js";
import { setUpHint } from "./hint.js";
import { setUpJobs } from "./jobs.js";
import { setUpKeys } from "./keys.js";
import { setUpMeasures } from "./measures.js";
import { showError } from "./notices.js";
import { redo, undo } from "./outbox.js";
import { setUpOutlines } from "./outlines.js";
import { setUpOverlay } from "./overlay.js";
import { setUpPlayer } from "./player.js";
import { setUpPointer } from "./pointer.js";
import { setUpReview } from "./review.js";
import { setUpStage } from "./stage.js";
import { hasResult, state, targets, update, watch } from "./store.js";
import { keepRefreshing, refresh } from "./sync.js";
import { setUpThings } from "./things.js";
import { setUpTimeline } from "./timeline.js";
import { putToolDown, setUpTools } from "./tools.js";

const RETRY_MS = 1000;

const isAtRisk = () =>
  state.drafts.size > 0 || Boolean(state.draftLine || state.project.isRemoved || (state.unsaved && state.failure));

function savedWords() {
  if (isAtRisk()) return "Not saved";
  if (state.unsaved) return "Saving…";
  if (state.failure instanceof Offline) return "Not connected";
  return state.project.objects.length || state.canUndo || state.canRedo ? "Saved" : "";
}

function setUpHeader() {
  document.title = `${state.video.name} · stillthere`;
  byId("video-name").textContent = state.video.name;
  byId("saved").title = state.video.projectPath;
  byId("undo").onclick = undo;
  byId("redo").onclick = redo;
  watch(["project", "unsaved", "drafts", "draftLine", "failure", "canUndo", "canRedo"], () => {
    setText("saved", savedWords());
    byId("saved").classList.toggle("problem", isAtRisk());
    byId("undo").disabled = !state.canUndo;
    byId("redo").disabled = !state.canRedo;
  });
  window.addEventListener("beforeunload", (event) => (state.unsaved || isAtRisk()) && event.preventDefault());
}

function setUpTabs() {
  const tabs = document.querySelectorAll("[data-tab]");
  for (const button of tabs) {
    button.onclick = () => {
      if (button.dataset.tab === state.tab) return;
      putToolDown();
      update({ tab: button.dataset.tab, picked: null });
    };
  }
  update({ tab: hasResult() ? "check" : "mark" });
  watch(["tab"], () => {
    for (const button of tabs) {
      button.setAttribute("aria-selected", button.dataset.tab === state.tab);
      byId(`${button.dataset.tab}-panel`).hidden = button.dataset.tab !== state.tab;
    }
  });
}

async function start() {
  for (const button of document.querySelectorAll("[data-icon]")) button.prepend(icon(button.dataset.icon));
  // A result that cannot be worked out must not keep a person from mending its cause.
  for (await refresh(); !state.project; await refresh()) await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  setUpHeader();
  setUpTabs();
  setUpStage();
  setUpOverlay();
  setUpPointer();
  setUpThings();
  setUpTools();
  setUpOutlines();
  setUpJobs();
  setUpReview();
  setUpCorrections();
  setUpMeasures();
  setUpTimeline();
  setUpHint();
  setUpKeys();
  setUpPlayer(targets()[0]?.frame ?? 0);
  keepRefreshing();
  await setUpDownloads();
}

// The next poll reports an outage, and withdraws the report when it is over.
window.addEventListener("unhandledrejection", ({ reason }) =>
  showError(reason, reason instanceof Offline ? "server" : "action"),
);
window.addEventListener("error", (event) => event.error && showError(event.error));
start();
