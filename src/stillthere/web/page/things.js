// The list of targets, holders and shelters, with their names.

import { byId, html, icon, iconButton } from "./dom.js";
import { removeThing, rename } from "./edits.js";
import { seek } from "./player.js";
import { selectedTarget, state, update, watch } from "./store.js";

const items = new Map();

export function askForName(id) {
  // On a phone this would raise the keyboard over the outline.
  if (matchMedia("(pointer: fine)").matches) items.get(id)?.input.select();
}

export const frameButton = (frame, alsoDo) =>
  html("button", { class: "plain", title: "Go there", onclick: () => (alsoDo(), seek(frame)) }, `frame ${frame}`);

function makeItem(thing, key) {
  const current = () => state.project.objects.find(({ id }) => id === thing.id);
  const select = () => thing.role === "target" && update({ selected: thing.id });
  const input = html("input", { "aria-label": `Name of this ${thing.role}`, spellcheck: false, maxlength: 80 });
  input.onfocus = select;
  input.onchange = async () => {
    if (input.value.trim()) await rename(thing.id, input.value.trim());
    input.value = current()?.name ?? "";
  };
  input.onkeydown = ({ key }) => {
    if (key === "Escape") input.value = current().name;
    if (key === "Escape" || key === "Enter") input.blur();
  };
  const remove = iconButton("close", `Remove this ${thing.role}`, () => removeThing(thing));
  const element = html("li", {}, icon(thing.role), input, frameButton(thing.frame, select), remove);
  return { element, input, key };
}

// Items are kept from one drawing to the next, so that a name is not lost while it is typed.
function draw() {
  const { objects } = state.project;
  const keys = new Map(objects.map(({ name, ...rest }) => [rest.id, JSON.stringify(rest)]));
  for (const [id, { element, key }] of items) {
    if (keys.get(id) !== key && items.delete(id)) element.remove();
  }
  objects.forEach((thing, place) => {
    if (!items.has(thing.id)) items.set(thing.id, makeItem(thing, keys.get(thing.id)));
    const item = items.get(thing.id);
    if (item.name !== thing.name) item.input.value = item.name = thing.name;
    item.element.setAttribute("aria-current", thing.id === selectedTarget()?.id);
    const standing = byId("things").children[place] ?? null;
    if (standing !== item.element) byId("things").insertBefore(item.element, standing);
  });
  byId("no-things").hidden = objects.length > 0;
}

export const setUpThings = () => watch(["project", "selected"], draw);
