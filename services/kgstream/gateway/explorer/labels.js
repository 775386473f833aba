// Gives a line its label where there is room for it. The others show theirs when they are pointed at or selected.
import { overlap } from "./layout.js";

// These are the places that are tried, as shares of the line's length from its middle.
const SHIFTS = [0, 0.08, -0.08, 0.16, -0.16, 0.24, -0.24, 0.32, -0.32];
// Cytoscape's boxes have about this much empty space inside their edges.
const MARGIN = 2;

const ruler = document.createElement("canvas").getContext("2d");

/** Earlier lines get the first choice. */
export function placeLabels(cy, lines) {
  const taken = cy.nodes().toArray().flatMap(boxesOf);
  const isFree = (square) => !taken.some((box) => overlap(box, square));
  const places = new Map();
  for (const line of lines) {
    const place = SHIFTS.values()
      .map((shift) => placeOn(line, shift))
      .find(({ squares }) => squares.every(isFree));
    if (place) taken.push(...place.squares);
    places.set(line, place);
  }
  cy.batch(() => cy.edges().forEach((line) => line.data({ offset: places.get(line)?.offset ?? null })));
}

/** Returns the boxes of a node's circle and of the name below it. */
function boxesOf(node) {
  const [circle, whole] = [node.boundingBox({ includeLabels: false }), node.boundingBox()];
  const boxes = [circle, { ...whole, y1: circle.y2, h: whole.y2 - circle.y2 }];
  return boxes.map(({ x1, y1, w, h }) => ({ x: x1 + MARGIN, y: y1 + MARGIN, w: w - 2 * MARGIN, h: h - 2 * MARGIN }));
}

/** A label lies along its line, so a row of squares stands for it. */
function placeOn(line, shift) {
  const [from, to, middle] = [line.source().position(), line.target().position(), line.midpoint()];
  const [across, down] = [to.x - from.x, to.y - from.y];
  const { label, fontSize: size } = line.data();
  ruler.font = `${size}px ${line.style("font-family")}`;
  const steps = Math.round(ruler.measureText(label).width / size);
  const side = 0.8 * size;
  const squares = Array.from({ length: steps }, (_, step) => {
    const along = shift + ((step - (steps - 1) / 2) * size) / (Math.hypot(across, down) || 1);
    return { x: middle.x + along * across - side / 2, y: middle.y + along * down - side / 2, w: side, h: side };
  });
  return { squares, offset: { x: shift * across, y: shift * down } };
}
