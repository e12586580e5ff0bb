// Every change that a person can make to the project.

import { correctionChange } from "./changes.js";
import { counted } from "./dom.js";
import { showNews } from "./notices.js";
import { commit, undo } from "./outbox.js";
import { state, thingCalled, thingWith, update } from "./store.js";

export function addThing(role, frame, place) {
  const id = state.project.next_id;
  commit([
    { kind: "object", key: id, isNew: true, before: null, after: { id, name: freeName(role), role, frame, ...place } },
  ]);
  return id;
}

// A field that is null is taken away.
export function changeThing(id, after, typing) {
  const before = Object.fromEntries(Object.keys(after).map((name) => [name, thingWith(id)[name] ?? null]));
  commit([{ kind: "object", key: id, before, after }], typing);
}

export function removeThing(id) {
  const thing = thingWith(id);
  if (!thing) return;
  // An older project names a shelter by its box.
  const isItsBox = (said) => thing.role === "shelter" && said.box && String(said.box) === String(thing.box);
  const own = state.project.corrections.filter(
    (said) => [said.target, said.holder, said.with].includes(id) || isItsBox(said),
  );
  commit([
    ...own.map((said) => correctionChange(state.project, said, null)),
    { kind: "object", key: id, before: thing, after: null },
  ]);
  const also = own.length ? `, and ${counted(own.length, "correction")} with it` : "";
  showNews(`Removed ${thing.name}${also}.`, { action: { words: "Undo", run: undo } });
}

export const setScale = (after, typing) => commit([{ kind: "scale", before: state.project.scale, after }], typing);

// `key` is an id or "scale".
export function reshape(key, place) {
  if (key !== "scale") changeThing(key, place);
  else if (state.draftLine) update({ draftLine: place.line });
  else setScale({ ...state.project.scale, ...place });
}

export function remove(key) {
  if (key !== "scale") removeThing(key);
  else if (state.draftLine) update({ draftLine: null });
  else if (state.project.scale) setScale(null);
}

export const correct = (...corrections) =>
  commit(corrections.map((said) => correctionChange(state.project, said, said)));

export const removeCorrection = (said) => commit([correctionChange(state.project, said, null)]);

function freeName(role) {
  for (let number = 1; ; number++) {
    const name = number === 1 ? role : `${role} ${number}`;
    if (!thingCalled(name)) return name;
  }
}
