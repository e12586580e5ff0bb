// The Download menu. A file that takes a while still comes if the page is reloaded meanwhile.

import { ask, request } from "./api.js";
import { byId, html, refill } from "./dom.js";
import { startJob } from "./jobs.js";
import { dismiss, showNews } from "./notices.js";
import { recall, remember, state, targets, watch } from "./store.js";
import { refresh } from "./sync.js";

const KEPT_MS = 60_000;

let menu = [];

const save = (href, download) => html("a", { href, download }).click();

// Fetched first, so that a refusal shows on the page and is not saved as the file.
async function fetchFile({ kind, name }) {
  const href = URL.createObjectURL(await (await request("GET", `downloads/${kind}`)).blob());
  save(href, name);
  setTimeout(() => URL.revokeObjectURL(href), KEPT_MS);
}

function collect({ kind, name }) {
  save(`/api/downloads/${kind}`, name);
  if (kind !== "detector") return;
  const use = `Use it with: stillthere track VIDEO --detector ${name} --target NAME`;
  showNews(`The detector is ready.\n${use}`, { topic: "detector", isLasting: true });
}

async function download(entry) {
  byId("downloads").hidePopover();
  dismiss("action");
  await refresh();
  if (!entry.isSlow) return fetchFile(entry);
  remember("awaited", await startJob(entry.kind));
  await refresh();
}

// The tab that asked gets the file. If that tab was closed, any other offers it.
function deliver() {
  const { job } = state;
  const entry = job?.status === "done" && !job.isFetched && menu.find(({ kind }) => kind === job.kind);
  if (!entry) return dismiss("download");
  if (recall("awaited") === job.id) {
    remember("awaited", null);
    return collect(entry);
  }
  const action = { words: "Save it", run: () => collect(entry) };
  showNews(`${entry.name} is ready.`, { topic: "download", isLasting: true, action });
}

function drawMenu([hasRows, isComplete, hasTargets]) {
  const button = (entry) => {
    const disabled = (entry.kind === "detector" ? hasTargets : hasRows) ? null : "";
    const suffix = html("span", { class: "muted" }, entry.name.slice(entry.name.lastIndexOf(".")));
    return html("button", { class: "plain", disabled, onclick: () => download(entry) }, entry.words, suffix);
  };
  const caution = !hasRows
    ? "Track first, and the results will be here."
    : isComplete
      ? ""
      : "Tracking is unfinished, so these are partial.";
  return [
    ...(caution ? [html("p", {}, caution)] : []),
    ...[...Map.groupBy(menu, ({ group }) => group)].flatMap(([title, entries]) => [
      html("h3", {}, title),
      ...entries.map(button),
    ]),
    html("h3", {}, "Your input is saved in"),
    html("p", { class: "muted" }, state.video.projectPath),
  ];
}

export async function setUpDownloads() {
  menu = await ask("GET", "downloads");
  watch(["job"], deliver);
  watch(["result", "project"], () =>
    refill(byId("downloads"), [state.result.frames.size > 0, state.result.isComplete, targets().length > 0], drawMenu),
  );
}
