// Errors and news, over the page.

import { byId, html, iconButton } from "./dom.js";

const NEWS_MS = 5000;
const MOST_NOTICES = 3;
const shown = new Map();

export function dismiss(message) {
  shown.get(message)?.remove();
  shown.delete(message);
}

function show(message, role) {
  if (shown.has(message)) return;
  const [cause, ...mend] = message.split("\n");
  const text = html("div", {}, html("strong", {}, cause), mend.join(" "));
  const close = iconButton("close", "Dismiss", () => dismiss(message));
  shown.set(message, byId("notices").appendChild(html("div", { class: "notice", role }, text, close)));
  if (shown.size > MOST_NOTICES) dismiss(shown.keys().next().value);
}

export const showError = (error) => show(error.message ?? String(error), "alert");

export function showNews(message, lastsMs = NEWS_MS) {
  show(message, "status");
  if (Number.isFinite(lastsMs)) setTimeout(() => dismiss(message), lastsMs);
}
