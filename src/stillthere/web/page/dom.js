// Builds elements. A child that is a string becomes a text node, so no name is ever read as markup.

export const byId = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const icon = (name) =>
  svg("svg", { class: "icon", "aria-hidden": true }, svg("use", { href: `/page/icons.svg#${name}` }));

export const iconButton = (name, label, onclick) =>
  html("button", { class: "plain", "aria-label": label, title: label, onclick: once(onclick) }, icon(name));

// The second half of a double click lands on whatever has taken the first one's place.
export const once = (action) => (event) => event.detail > 1 || action(event);

export function setText(id, words) {
  if (byId(id).textContent !== words) byId(id).textContent = words;
}

export const counted = (count, word) => `${count} ${word}${count === 1 ? "" : "s"}`;

const drawnFrom = new WeakMap();

// Draws again only if `data` differs, so that a click under way lands. The focus keeps its place.
export function refill(parent, data, draw) {
  const text = JSON.stringify(data);
  if (drawnFrom.get(parent) === text) return;
  drawnFrom.set(parent, text);
  const buttons = () => [...parent.querySelectorAll("button")];
  const focused = buttons().indexOf(document.activeElement);
  parent.replaceChildren(...draw(data));
  if (focused >= 0) (buttons()[focused] ?? buttons().at(-1))?.focus();
}

function fill(element, attributes = {}, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(element.style, value);
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of children.flat()) if (child) element.append(child);
  return element;
}
