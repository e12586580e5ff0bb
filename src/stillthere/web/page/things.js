// The list of targets, holders, shelters and zones with their names, and the scale with its length.

import { byId, html, icon, iconButton } from "./dom.js";
import { changeThing, remove, setScale } from "./edits.js";
import { textField } from "./fields.js";
import { seek } from "./player.js";
import { placeOf } from "./shapes.js";
import { isFixed, setDraft, state, thingCalled, thingWith, update, watch } from "./store.js";

const LENGTH = /^(\d*[.,]?\d+)\s*(\p{L}+)$/u;

const items = new Map();
let [lastPicked, lastKeys] = [null, []];
const isNewItem = (key) => items.has(key) && !lastKeys.includes(key);

export function askForText(key) {
  const { input, element } = items.get(key);
  // On a phone this would raise the keyboard over the outline.
  if (key !== "scale" && !matchMedia("(pointer: fine)").matches) return;
  input.focus({ preventScroll: key !== "scale" });
  input.select();
  if (document.documentElement.scrollHeight <= window.innerHeight) element.scrollIntoView({ block: "nearest" });
}

function nameField(id, role) {
  function save(name, typing) {
    if (!name) return "It needs a name.";
    if ((thingCalled(name)?.id ?? id) !== id) return "Something else has this name.";
    changeThing(id, { name }, typing);
  }
  const stored = () => thingWith(id).name;
  return textField(id, { "aria-label": `Name of this ${role}` }, { stored, save, tidy: (text) => text.trim() });
}

function lengthField() {
  const stored = () => (state.draftLine ? "" : `${state.project.scale.length} ${state.project.scale.unit}`);
  const tidy = (text) =>
    text.trim().replace(LENGTH, (_, length, unit) => `${Number(length.replace(",", "."))} ${unit}`);
  function save(text, typing) {
    const [, length, unit] = LENGTH.exec(text) ?? [];
    if (!(Number(length) > 0)) return "Give its true length and a unit, such as 30 cm.";
    setScale({ ...placeOf("scale"), length: Number(length), unit }, typing);
    update({ draftLine: null });
  }
  return textField(
    "scale",
    { "aria-label": "True length of the scale", placeholder: "Its length: 30 cm" },
    { stored, save, tidy },
  );
}

function pick(key) {
  const thing = thingWith(key);
  update({ picked: key, selected: thing?.role === "target" ? key : state.selected });
}

function makeItem(key, role) {
  const field = key === "scale" ? lengthField() : nameField(key, role);
  const thing = thingWith(key);
  const isFollowed = thing && !isFixed(thing);
  const open = () => {
    pick(key);
    if (isFollowed) seek(thingWith(key).frame);
    else byId("stage").focus({ preventScroll: true });
  };
  const title = isFollowed ? "Go there, and see its outline" : `Move or resize this ${role}`;
  const show = html(
    "button",
    { class: "plain", title, onclick: open },
    isFollowed ? `frame ${thing.frame}` : "reshape",
  );
  const close = iconButton("close", `Remove this ${role}`, () => remove(key));
  field.input.addEventListener("focus", () => role === "target" && update({ selected: key }));
  return {
    ...field,
    role,
    frame: thing?.frame,
    element: html("li", {}, icon(role), field.input, show, close, field.note),
  };
}

// Items are kept from one drawing to the next, so that the focus stays while a name is typed.
function draw() {
  const entries = new Map(state.project.objects.map((thing) => [thing.id, thing]));
  if (placeOf("scale")) entries.set("scale", { role: "scale" });
  const typedIn = [...items].find(([, { input }]) => input === document.activeElement);
  const isUntouched = typedIn?.[1].input.selectionStart === 0;
  for (const [key, item] of items) {
    const entry = entries.get(key);
    if (entry?.role === item.role && entry.frame === item.frame) continue;
    items.delete(key);
    item.input.onblur = null;
    item.element.remove();
  }
  [...entries].forEach(([key, { role }], place) => {
    if (!items.has(key)) items.set(key, makeItem(key, role));
    const item = items.get(key);
    item.draw();
    item.element.setAttribute("aria-current", key === state.picked);
    const standing = byId("things").children[place] ?? null;
    if (standing !== item.element) byId("things").insertBefore(item.element, standing);
  });
  byId("no-things").hidden = entries.size > 0;
  // What was just marked may have been given another id, because another tab was quicker.
  if (typedIn && typedIn[0] === lastPicked && state.picked !== lastPicked && isNewItem(state.picked)) {
    items.get(state.picked).input.focus();
    if (isUntouched) items.get(state.picked).input.select();
  }
  [lastPicked, lastKeys] = [state.picked, [...entries.keys()]];
  const orphan = [...state.drafts.keys()].find((key) => !entries.has(key));
  if (orphan !== undefined) setDraft(orphan, null);
}

export const setUpThings = () => watch(["project", "picked", "drafts", "draftLine"], draw);
