// This tab's edits. Each shows at once, waits here until the server has it on disk, and can be
// undone. All of that outlasts a reload.

import { Refusal, askBriefly } from "./api.js";
import { applied, renumber, reversed } from "./changes.js";
import { dismiss, showError } from "./notices.js";
import { recall, remember, setDraft, state, updateIfOther } from "./store.js";

const UNDO_STEPS = 500;

let saved = null;
let edits = null; // { waiting, done, undone }, each a list of { step, changes }.
let sending = null;
const listeners = [];

export const onEdit = (listener) => listeners.push(listener);

export function takeUp(project) {
  edits ??= recall("edits") ?? { waiting: [], done: [], undone: [] };
  saved = project;
  publish();
}

function publish(more) {
  const project = edits.waiting.flatMap((edit) => edit.changes).reduce(applied, saved);
  const [canUndo, canRedo] = [edits.done.length > 0, edits.undone.length > 0];
  updateIfOther({ project, unsaved: edits.waiting.length, canUndo, canRedo, ...more });
}

function store(more) {
  remember("edits", edits);
  publish(more);
}

function post(edit) {
  dismiss("action", "news");
  const last = edits.waiting.at(-1);
  if (last?.step === edit.step && last !== sending && !edit.isStrict && !last.isStrict) edits.waiting.pop();
  edits.waiting.push(structuredClone(edit));
  store();
  for (const listener of listeners) listener(edit);
}

// A run of keystrokes passes the same `typing` with each, and is one step to undo.
export function commit(changes, typing) {
  const [step, last] = [typing ?? crypto.randomUUID(), edits.done.at(-1)];
  if (last?.step === step) last.changes[0].after = changes[0].after;
  else edits.done = [...edits.done, { step, changes: structuredClone(changes) }].slice(-UNDO_STEPS);
  edits.undone = [];
  post({ step, changes, isTyped: Boolean(typing) });
}

function turn(from, to) {
  const last = edits[from].pop();
  if (!last) return;
  const turned = { step: last.step, changes: reversed(last.changes) };
  edits[to].push(turned);
  post({ ...turned, isStrict: true });
}

export const undo = () => turn("done", "undone");
export const redo = () => turn("undone", "done");

// If this fails, the edits go on waiting.
export async function sendEdits() {
  while (edits?.waiting.length) {
    const edit = (sending = edits.waiting[0]);
    try {
      accept(edit, await askBriefly("PATCH", "project", { ...edit, projectPath: state.video.projectPath }));
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      giveUp(edit, error);
    } finally {
      sending = null;
    }
  }
}

function accept(edit, { project, added }) {
  edits.waiting.shift();
  saved = project;
  const proposed = edit.changes.find((change) => change.isNew)?.after;
  if (!proposed || (proposed.id === added.id && proposed.name === added.name)) return store();
  for (const change of Object.values(edits)
    .flat()
    .flatMap((own) => own.changes))
    renumber(change, proposed, added);
  const own = ["selected", "picked"].filter((key) => state[key] === proposed.id);
  store(Object.fromEntries(own.map((key) => [key, added.id])));
}

function giveUp(edit, error) {
  edits.waiting.shift();
  for (const list of ["done", "undone"]) edits[list] = edits[list].filter(({ step }) => step !== edit.step);
  const [{ key, after }] = edit.changes;
  const isKept = edit.isTyped && after.name && saved.objects.some(({ id }) => id === key);
  if (!isKept) showError(error);
  else if (!edits.waiting.some(({ step }) => step === edit.step))
    setDraft(key, { text: after.name, problem: error.message });
  store();
}
