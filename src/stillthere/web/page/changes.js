// Changes to single things of the project, in the form that the server's changes.py describes.

const isAt = (said, [target, frame]) => said.target === target && said.frame === frame;

function appliedToObjects(objects, { key, before, after }) {
  if (before && after) {
    const merged = (thing) => Object.fromEntries(Object.entries({ ...thing, ...after }).filter(([, v]) => v !== null));
    return objects.map((thing) => (thing.id === key ? merged(thing) : thing));
  }
  const others = objects.filter((thing) => thing.id !== key);
  const later = others.findIndex((thing) => thing.id > key);
  return after ? others.toSpliced(later < 0 ? others.length : later, 0, after) : others;
}

export function applied(project, change) {
  const { kind, key, after } = change;
  if (kind === "scale") return { ...project, scale: after };
  if (kind === "object") {
    const next_id = Math.max(project.next_id, key + 1);
    return { ...project, next_id, objects: appliedToObjects(project.objects, change) };
  }
  const corrections = [...project.corrections.filter((said) => !isAt(said, key)), ...(after ? [after] : [])];
  return { ...project, corrections: corrections.sort((one, two) => one.frame - two.frame || one.target - two.target) };
}

export const reversed = (changes) =>
  changes.map(({ kind, key, before, after }) => ({ kind, key, before: after, after: before })).reverse();

export function correctionChange({ corrections }, said, after) {
  const key = [said.target, said.frame];
  return { kind: "correction", key, before: corrections.find((own) => isAt(own, key)) ?? null, after };
}

// Another tab took the id or the name that a new object was to have. Later ids move up with it.
export function renumber(change, proposed, given) {
  const moved = (id) => (Number.isInteger(id) && id >= proposed.id ? id + given.id - proposed.id : id);
  const isOwn = change.kind === "object" && change.key === proposed.id;
  change.key = change.kind === "correction" ? [moved(change.key[0]), change.key[1]] : moved(change.key);
  for (const side of ["before", "after"].filter((own) => change[own])) {
    const fields = (change[side] = { ...change[side] });
    for (const name of ["id", "target", "holder", "with"]) if (name in fields) fields[name] = moved(fields[name]);
    if (isOwn && fields.name === proposed.name) fields.name = given.name;
  }
}
