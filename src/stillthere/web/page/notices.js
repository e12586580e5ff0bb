// Errors and news, over the page. Each has a topic, so that it can go when it stops being true.

import { byId, html, iconButton, once } from "./dom.js";

const NEWS_MS = 10_000;
const shown = new Map();

export function dismiss(...topics) {
  for (const topic of topics) {
    shown.get(topic)?.element.remove();
    shown.delete(topic);
  }
}

// One that a person has closed stays closed until its topic has something else to say.
function show(topic, message, role, action) {
  if (!action && [...shown.values()].some((notice) => notice.message === message)) return;
  dismiss(topic);
  const [cause, ...mend] = message.split("\n");
  const element = html(
    "div",
    { class: "notice", role },
    html("div", {}, html("strong", {}, cause), mend.join(" ")),
    action && html("button", { onclick: once(() => (dismiss(topic), action.run())) }, action.words),
    iconButton("close", "Dismiss", () => element.remove()),
  );
  shown.set(topic, { message, element: byId("notices").appendChild(element) });
  return element;
}

// The topic "action" is for what a person just tried. It goes when they try something else.
export const showError = (error, topic = "action", action = null) =>
  show(topic, error.message ?? String(error), "alert", action);

export const showWhile = (topic, problem, action) => (problem ? showError(problem, topic, action) : dismiss(topic));

export function showNews(message, { topic = "news", action = null, isLasting = false } = {}) {
  const element = show(topic, message, "status", action);
  if (!isLasting) setTimeout(() => shown.get(topic)?.element === element && dismiss(topic), NEWS_MS);
}
