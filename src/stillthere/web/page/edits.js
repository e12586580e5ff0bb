// Every change that a person can make to the project.

import { startJob } from "./jobs.js";
import { state } from "./store.js";
import { save } from "./sync.js";

const change = (edit) =>
  save("PUT", "project", ({ objects, corrections }) => ({ objects, corrections, ...edit({ objects, corrections }) }));

// Resolves to the new object's id, or to nothing if it was not saved.
export async function addThing(role, frame, place) {
  let id;
  const isSaved = await change(({ objects }) => {
    id = Math.max(0, ...objects.map((thing) => thing.id)) + 1;
    return { objects: [...objects, { id, name: freeName(role, objects), role, frame, ...place }] };
  });
  return isSaved ? id : undefined;
}

export const rename = (id, name) =>
  change(({ objects }) => ({ objects: objects.map((thing) => (thing.id === id ? { ...thing, name } : thing)) }));

export const removeThing = ({ id, role, box }) =>
  change(({ objects, corrections }) => ({
    objects: objects.filter((thing) => thing.id !== id),
    corrections: corrections.filter(
      (said) => said.target !== id && !(role === "shelter" && String(said.box) === String(box)),
    ),
  }));

export async function correct(target, frame, kind, box) {
  const said = { target: target.id, frame, kind, box };
  if (await change(({ corrections }) => ({ corrections: [...without(said, corrections), said] }))) await catchUp();
}

export async function removeCorrection(said) {
  if (await change(({ corrections }) => ({ corrections: without(said, corrections) }))) await catchUp();
}

export const undo = () => save("POST", "project/undo");
export const redo = () => save("POST", "project/redo");

// Where the stored sightings do not answer a correction, its stretch is looked at again unasked.
async function catchUp() {
  const { isComplete, isFollowed } = state.result;
  if (isFollowed && !isComplete && state.job?.status !== "running") await startJob("track");
}

const without = ({ target, frame }, corrections) =>
  corrections.filter((said) => said.target !== target || said.frame !== frame);

function freeName(role, objects) {
  for (let number = 1; ; number++) {
    const name = number === 1 ? role : `${role} ${number}`;
    if (!objects.some((thing) => thing.name === name)) return name;
  }
}
