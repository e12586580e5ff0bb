// The Download menu.

import { request } from "./api.js";
import { byId, html } from "./dom.js";
import { startJob } from "./jobs.js";
import { showNews } from "./notices.js";
import { state, targets, watch } from "./store.js";

const MENU = {
  Results: [
    ["csv", "A row for each frame", ".csv"],
    ["jsonl", "The same, as JSON Lines", ".jsonl"],
    ["events", "Events", ".csv"],
    ["time-spent", "Time in each state and holder", ".csv"],
    ["holders", "The holders' boxes", ".csv"],
    ["meta", "Settings and source", ".json"],
    ["video", "Video with the result drawn on it", ".mp4"],
  ],
  "For other tools": [
    ["mot", "MOT", ".txt"],
    ["cvat", "CVAT", ".xml"],
    ["coco", "COCO", ".json"],
  ],
  "For the study's other videos": [["detector", "Teach a detector from these", ".safetensors"]],
};
const MADE_BY_A_JOB = ["video", "detector"];

// Fetched first, so that a refusal shows on the page and is not saved as the file.
async function fetchFile(kind) {
  const response = await request("GET", `downloads/${kind}`);
  const [, encoded, plain] = /filename\*=utf-8''(.+)|filename="(.+)"/.exec(response.headers.get("Content-Disposition"));
  const [href, download] = [URL.createObjectURL(await response.blob()), plain ?? decodeURIComponent(encoded)];
  html("a", { href, download }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  if (kind === "detector") {
    showNews(`The detector is ready.\nUse it with: stillthere track VIDEO --detector ${download} --target NAME`, Infinity);
  }
}

function download(kind) {
  byId("downloads").hidePopover();
  if (!MADE_BY_A_JOB.includes(kind)) return fetchFile(kind);
  return startJob(kind, () => fetchFile(kind)).then(() => byId("job").scrollIntoView({ block: "nearest" }));
}

function draw() {
  const { frames, isComplete } = state.result;
  const entry = ([kind, words, suffix]) => {
    const button = html("button", { class: "plain", onclick: () => download(kind) }, words);
    button.append(html("span", { class: "muted" }, suffix));
    button.disabled = kind === "detector" ? !targets().length : !frames.size;
    return button;
  };
  const caution = !frames.size ? "Track first, and the results will be here." : isComplete ? "" : "Tracking is unfinished, so these are partial.";
  byId("downloads").replaceChildren(
    ...(caution ? [html("p", {}, caution)] : []),
    ...Object.entries(MENU).flatMap(([title, entries]) => [html("h3", {}, title), ...entries.map(entry)]),
    html("h3", {}, "Your input is saved in"),
    html("p", { class: "muted" }, state.video.projectPath),
  );
}

export const setUpDownloads = () => watch(["result", "project"], draw);
