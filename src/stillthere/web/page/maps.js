// Two small pictures of where a target has been: its path, and where it spent its time.

import { boundsOf, centreOf, handlesOf, placeOf } from "./shapes.js";
import { regions, state } from "./store.js";

const SIDE_PX = 360;
const HEAT_CELLS = 60;
const HEAT_SPREAD_CELLS = 1.4;
const HEAT_COLOURS = [
  [70, 60, 190],
  [200, 70, 150],
  [255, 146, 48],
  [255, 245, 170],
];

// Draws the faded picture with its places. Gives the context, and what maps a point onto it.
function prepare(canvas, backdrop) {
  const { width, height, pixelAspect } = state.video;
  const down = SIDE_PX / Math.max(width * pixelAspect, height);
  [canvas.width, canvas.height] = [width * pixelAspect * down, height * down].map((side) =>
    Math.max(Math.round(side), 1),
  );
  const context = canvas.getContext("2d");
  const placed = ([x, y]) => [x * down * pixelAspect, y * down];
  context.globalAlpha = 0.35;
  if (backdrop) context.drawImage(backdrop, 0, 0, canvas.width, canvas.height);
  Object.assign(context, { globalAlpha: 1, strokeStyle: "#fff9", lineWidth: 1.5, lineJoin: "round" });
  for (const place of regions().map(({ id }) => placeOf(id))) {
    const [x1, y1, x2, y2] = boundsOf(place);
    context.beginPath();
    if (place.circle)
      context.ellipse(...placed(place.circle), ...placed([(x2 - x1) / 2, (y2 - y1) / 2]), 0, 0, 2 * Math.PI);
    else for (const corner of handlesOf(place)) context.lineTo(...placed(corner));
    context.closePath();
    context.stroke();
  }
  return [context, placed];
}

// In order, with no point where it is lost or outside.
const stepsOf = (target) =>
  [...state.result.frames.values()].map(({ time, rows }) => {
    const row = rows.find((own) => own.target === target.id);
    return { time, point: row?.box && centreOf(row.box), isSeen: row?.state === "visible" };
  });

export function drawPath(canvas, backdrop, target) {
  const [context, placed] = prepare(canvas, backdrop);
  const [steps, seen, hidden] = [stepsOf(target), new Path2D(), new Path2D()];
  let last = null;
  steps.forEach((step, at) => {
    const before = steps[at - 1];
    const path = step.point && before?.point ? (step.isSeen && before.isSeen ? seen : hidden) : null;
    if (path !== last) path?.moveTo(...placed(before.point));
    path?.lineTo(...placed(step.point));
    last = path;
  });
  Object.assign(context, { strokeStyle: "#2ed6a0", lineWidth: 3, fillStyle: "#fff" });
  context.stroke(seen);
  context.strokeStyle = "#f5e250";
  context.setLineDash([6, 5]);
  context.stroke(hidden);
  const start = steps.find((step) => step.point);
  context.beginPath();
  if (start) context.arc(...placed(start.point), 6, 0, 2 * Math.PI);
  context.fill();
}

function secondsByCell(steps, columns, rows) {
  const [spent, spread] = [new Map(), new Float32Array(columns * rows)];
  steps.forEach(({ point, time }, at) => {
    if (!point) return;
    const cell = [(point[0] * columns) / state.video.width, (point[1] * rows) / state.video.height]
      .map(Math.floor)
      .join();
    spent.set(cell, (spent.get(cell) ?? 0) + (steps[at + 1] ? steps[at + 1].time - time : 1 / state.video.fps));
  });
  const reach = Math.ceil(3 * HEAT_SPREAD_CELLS);
  for (const [cell, seconds] of spent) {
    const [column, row] = cell.split(",").map(Number);
    for (let y = Math.max(row - reach, 0); y <= Math.min(row + reach, rows - 1); y++) {
      for (let x = Math.max(column - reach, 0); x <= Math.min(column + reach, columns - 1); x++) {
        spread[y * columns + x] +=
          seconds * Math.exp(-((x - column) ** 2 + (y - row) ** 2) / (2 * HEAT_SPREAD_CELLS ** 2));
      }
    }
  }
  return spread;
}

function colourOf(share) {
  const along = share * (HEAT_COLOURS.length - 1);
  const low = Math.min(Math.floor(along), HEAT_COLOURS.length - 2);
  const mixed = HEAT_COLOURS[low].map((value, at) => value + (along - low) * (HEAT_COLOURS[low + 1][at] - value));
  return [...mixed, 235 * Math.min(5 * share, 1)];
}

export function drawHeat(canvas, backdrop, target) {
  const [context] = prepare(canvas, backdrop);
  const [columns, rows] = [canvas.width, canvas.height].map((side) => Math.ceil((side * HEAT_CELLS) / SIDE_PX));
  const seconds = secondsByCell(stepsOf(target), columns, rows);
  const [most, image] = [Math.max(...seconds) || 1, new ImageData(columns, rows)];
  // By the root, or else one long rest would outshine every other place.
  seconds.forEach((own, at) => image.data.set(colourOf(Math.sqrt(own / most)), 4 * at));
  const cells = new OffscreenCanvas(columns, rows);
  cells.getContext("2d").putImageData(image, 0, 0);
  context.drawImage(cells, 0, 0, canvas.width, canvas.height);
}
