// The geometry of a place: { box }, { circle }, { polygon } or { line }, in the picture's pixels.

import { isFixed, state, thingWith } from "./store.js";

const FORMS = ["box", "circle", "polygon", "line"];

const rounded = (value) => Number(value.toFixed(2));
const between = (value, low, high) => Math.min(Math.max(value, low), high);
const pairs = ([x1, y1, x2, y2]) => [
  [x1, y1],
  [x2, y2],
];
const formOf = (place) => FORMS.find((form) => place[form]);

export const centreOf = ([x1, y1, x2, y2]) => [(x1 + x2) / 2, (y1 + y2) / 2];
export const areaOf = ([x1, y1, x2, y2]) => Math.max(x2 - x1, 0) * Math.max(y2 - y1, 0);
export const sharedArea = (one, two) => areaOf(one.map((edge, at) => (at < 2 ? Math.max : Math.min)(edge, two[at])));
export const overlap = (one, two) => sharedArea(one, two) / (areaOf(one) + areaOf(two) - sharedArea(one, two));

export const inPicture = ([x, y]) => [
  rounded(between(x, 0, state.video.width)),
  rounded(between(y, 0, state.video.height)),
];
export const isInPicture = ([x, y]) =>
  x >= 0 && y >= 0 && rounded(x) < state.video.width && rounded(y) < state.video.height;

// That of a zone, a shelter or the scale, by its id or "scale". Other things have none.
export function placeOf(key) {
  if (key === state.picked && state.moved) return state.moved;
  if (key === "scale") {
    const line = state.draftLine ?? state.project.scale?.line;
    return line && { line };
  }
  const thing = thingWith(key);
  return thing && isFixed(thing) ? { [formOf(thing)]: thing[formOf(thing)] } : undefined;
}

// A circle's points are its centre and one on its edge.
export function placeFrom(form, given) {
  const points = given.map(inPicture);
  const [[x1, y1], [x2, y2]] = [points[0], points.at(-1)];
  if (form === "box") return { box: boundsOf({ polygon: points }) };
  if (form === "circle") return { circle: [x1, y1, rounded(Math.hypot(x2 - x1, y2 - y1))] };
  return form === "line" ? { line: [x1, y1, x2, y2] } : { polygon: points };
}

export function boundsOf({ box, circle, polygon, line }) {
  if (circle) return [circle[0] - circle[2], circle[1] - circle[2], circle[0] + circle[2], circle[1] + circle[2]];
  const points = polygon ?? pairs(box ?? line);
  return [Math.min, Math.max].flatMap((end) => [0, 1].map((axis) => end(...points.map((point) => point[axis]))));
}

export function hasSize(place) {
  const [x1, y1, x2, y2] = boundsOf(place);
  return (place.line ? Math.max : Math.min)(x2 - x1, y2 - y1) >= 2;
}

export function handlesOf({ box, circle, polygon, line }) {
  if (box)
    return [
      [box[0], box[1]],
      [box[2], box[1]],
      [box[2], box[3]],
      [box[0], box[3]],
    ];
  if (circle)
    return [
      [1, 0],
      [0, 1],
      [-1, 0],
      [0, -1],
    ].map((way) => way.map((sign, axis) => circle[axis] + sign * circle[2]));
  return polygon ?? pairs(line);
}

export function withHandle(place, at, point) {
  const handles = handlesOf(place);
  if (place.box) return placeFrom("box", [handles[(at + 2) % 4], point]);
  if (place.circle) return placeFrom("circle", [place.circle, point]);
  return placeFrom(formOf(place), handles.with(at, point));
}

// It stops at the picture's edge, and keeps its size.
export function shifted(place, dx, dy) {
  const { circle } = place;
  if (circle) return { circle: [...inPicture([circle[0] + dx, circle[1] + dy]), circle[2]] };
  const [x1, y1, x2, y2] = boundsOf(place);
  const by = [between(dx, -x1, state.video.width - x2), between(dy, -y1, state.video.height - y2)];
  return placeFrom(
    formOf(place),
    handlesOf(place).map(([x, y]) => [x + by[0], y + by[1]]),
  );
}

// From its top left corner; a circle from its centre, and a line from its start.
export function grown(place, dx, dy) {
  const { circle, line } = place;
  if (circle) return { circle: [circle[0], circle[1], rounded(circle[2] + dx + dy)] };
  if (line) return withHandle(place, 1, [line[2] + dx, line[3] + dy]);
  const [x1, y1, x2, y2] = boundsOf(place);
  const stretched = ([x, y]) => [x + (dx * (x - x1)) / (x2 - x1), y + (dy * (y - y1)) / (y2 - y1)];
  return placeFrom(formOf(place), handlesOf(place).map(stretched));
}

// `reach` is how near a line counts as on it.
export function contains(place, [x, y], reach = 0) {
  const { circle, line } = place;
  if (circle) return Math.hypot(x - circle[0], y - circle[1]) <= circle[2];
  if (line) {
    const [dx, dy] = [line[2] - line[0], line[3] - line[1]];
    const along = between(((x - line[0]) * dx + (y - line[1]) * dy) / (dx * dx + dy * dy), 0, 1);
    return Math.hypot(line[0] + along * dx - x, line[1] + along * dy - y) <= reach;
  }
  const corners = handlesOf(place);
  const crossed = corners.filter(([x1, y1], at) => {
    const [x2, y2] = corners.at(at - 1);
    return y1 > y !== y2 > y && x < x1 + ((y - y1) * (x2 - x1)) / (y2 - y1);
  });
  return crossed.length % 2 === 1;
}
