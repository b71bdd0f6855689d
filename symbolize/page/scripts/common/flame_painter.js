// Draws the part of a flame graph that is in view.
import { palette } from "./palette.js";

/** @import { Box, FlameTree } from "./flame_tree.js" */
/** @import { Functions } from "./functions.js" */

/**
 * @typedef {object} Scene
 * @property {FlameTree} flames
 * @property {Functions} functions
 * @property {boolean[]} [matches] by function, during a search
 * @property {(box: Box) => string} colourOf
 * @property {(box: Box) => string} [markOf] a figure to put after the name, where there is room
 * @property {(box: Box) => import("./dom.js").Child[]} describe
 * @property {string} emptyText
 *
 * @typedef {object} Viewport
 * @property {number} from the part of the root's weight at the left edge, from 0 to 1
 * @property {number} to
 * @property {number} top in pixels, as are the rest
 * @property {number} width
 * @property {number} height
 */

export const FLAME_ROW = 20;
const NARROWEST_BOX = 1;
const NARROWEST_LABEL = 24;
const FADED_OPACITY = 0.35;
const LABEL_PADDING = 5;
/** Rows below the view that are laid out, so that there is somewhere to scroll to. */
const ROWS_AHEAD = 24;

/** @param {CanvasRenderingContext2D} context @param {string[]} names @param {number} room */
function fitLabel(context, names, room) {
  let [name, width] = ["", 0];
  for (name of names) if ((width = context.measureText(name).width) <= room) return name;
  const letters = Math.floor((name.length * (room - 10)) / width);
  return letters > 1 ? `${name.slice(0, letters)}…` : "";
}

/** Where a box lies on the canvas. @param {Scene} scene @param {Viewport} view @param {Box} box */
function placeBox({ flames }, view, { start, weight, depth }) {
  const scale = view.width / (view.to - view.from);
  const left = Math.max(0, (start / flames.root.weight - view.from) * scale);
  const right = Math.min(view.width, ((start + weight) / flames.root.weight - view.from) * scale);
  return { left, top: depth * FLAME_ROW - view.top, width: right - left };
}

/** @param {CanvasRenderingContext2D} context @param {Scene} scene @param {Viewport} view
 * @param {Box} box @param {boolean} faded */
function paintBox(context, scene, view, box, faded) {
  const { left, top, width } = placeBox(scene, view, box);
  const colours = palette();
  const matched = scene.matches?.[box.fn];
  context.globalAlpha = !matched && (faded || scene.matches) ? FADED_OPACITY : 1;
  context.fillStyle = matched ? colours("match") : scene.colourOf(box);
  context.beginPath();
  context.roundRect(
    left,
    top,
    width > 3 ? width - 1 : width * 0.7,
    FLAME_ROW - 1,
    width > 8 ? 3 : 0,
  );
  context.fill();
  if (width < NARROWEST_LABEL) return;
  const room = width - 2 * LABEL_PADDING;
  context.fillStyle = colours(
    matched ? "match-text" : context.globalAlpha < 1 ? "text" : "flame-text",
  );
  context.globalAlpha = 1;
  const names = scene.functions.shortNames(box.fn);
  const mark = scene.markOf?.(box);
  const label = fitLabel(context, mark ? [`${names[0]}  ${mark}`, ...names] : names, room);
  context.fillText(label, left + LABEL_PADDING, top + FLAME_ROW - 6.5, room);
}

/** Children too narrow to draw show as one strip, so that their time does not pass for the parent's.
 * @param {CanvasRenderingContext2D} context @param {Scene} scene @param {Viewport} view
 * @param {Box} first @param {Box} last */
function paintRemainder(context, scene, view, first, last) {
  const weight = last.start + last.weight - first.start;
  const { left, top, width } = placeBox(scene, view, { ...first, weight });
  context.globalAlpha = 1;
  context.fillStyle = palette()("flame-rest");
  if (width > 0) context.fillRect(left, top, width, FLAME_ROW - 1);
}

/** Returns how many rows it knows of. Boxes above `zoomDepth` are faded.
 * @param {CanvasRenderingContext2D} context @param {Scene} scene @param {Viewport} view
 * @param {number} zoomDepth */
export function paintFlames(context, scene, view, zoomDepth) {
  const { flames } = scene;
  const narrowest = (NARROWEST_BOX * flames.root.weight * (view.to - view.from)) / view.width;
  const firstRow = Math.floor(view.top / FLAME_ROW);
  const lastRow = (view.top + view.height) / FLAME_ROW;
  context.font = `12px ${palette()("sans")}`;
  let rows = 0;
  const pending = [flames.root];
  for (let box; (box = pending.pop());) {
    if (placeBox(scene, view, box).width < NARROWEST_BOX / 2) continue;
    rows = Math.max(rows, box.depth + 1);
    if (box.depth >= firstRow && box.depth <= lastRow)
      paintBox(context, scene, view, box, box.depth < zoomDepth);
    if (box.depth > lastRow + ROWS_AHEAD) continue;
    const children = flames.childrenOf(box);
    let next = 0;
    while (children[next]?.weight >= narrowest) pending.push(children[next++]);
    if (children[next])
      paintRemainder(context, scene, view, children[next], children[children.length - 1]);
  }
  return rows;
}

/** @param {CanvasRenderingContext2D} context @param {Scene} scene @param {Viewport} view
 * @param {Box} box */
export function outlineBox(context, scene, view, box) {
  const { left, top, width } = placeBox(scene, view, box);
  if (width <= 0) return;
  context.globalAlpha = 1;
  context.lineWidth = 1.5;
  context.strokeStyle = palette()("text");
  context.beginPath();
  context.roundRect(left + 0.75, top + 0.75, Math.max(width - 2.5, 1), FLAME_ROW - 2.5, 2);
  context.stroke();
}
