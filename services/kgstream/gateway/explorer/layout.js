// Positions the nodes.

const GAP = 36;
const PADDING = 6;
const NUDGES = 100;
// Beyond this many nodes, the full force layout would hold the page up for seconds.
const MANY = 200;
const FEW = 40;

const FORCES = {
  name: "fcose",
  animate: false,
  fit: false,
  quality: "proof",
  nodeDimensionsIncludeLabels: true,
  packComponents: false,
  tile: false,
  // A small drawing can afford to spread out, which makes room for its lines' labels.
  nodeRepulsion: (node) => (node.cy().nodes().length <= FEW ? 40_000 : 9000),
  // A line should show on both sides of its label.
  idealEdgeLength: (edge) => (edge.data("crowded") ? 130 : Math.min(220, 40 + 6.5 * edge.data("label").length)),
  numIter: 1000,
};

/** Lays out each connected part alone, then packs the parts, largest first, into the shape of the view. */
export function arrange(cy) {
  cy.resize();
  const aspect = cy.width() / cy.height() || 1.5;
  const taken = [];
  let corners = [{ x: 0, y: 0 }];
  const parts = cy.elements().components();
  for (const part of parts.sort((a, b) => b.length - a.length)) {
    const nodes = part.nodes();
    if (nodes.length > 2) part.layout({ ...FORCES, quality: nodes.length > MANY ? "default" : "proof" }).run();
    else nodes.positions((_, index) => ({ x: index * 150, y: 0 }));
    separate(nodes);
    const { x1, y1, ...size } = nodes.boundingBox();
    const [w, h] = [size.w + GAP, size.h + GAP];
    const reach = ({ x, y }) => Math.max((x + w) / aspect, y + h);
    const isFree = ({ x, y }) => !taken.some((box) => overlap(box, { x, y, w, h }));
    const { x, y } = corners.sort((a, b) => reach(a) - reach(b)).find(isFree);
    nodes.shift({ x: x - x1, y: y - y1 });
    taken.push({ x, y, w, h });
    corners = corners.filter((corner) => corner.x !== x || corner.y !== y);
    // The corners on the two axes ensure that a free one exists, since the outermost lies beyond every placed part.
    corners.push({ x: x + w, y }, { x, y: y + h }, { x: x + w, y: 0 }, { x: 0, y: y + h });
  }
}

export const overlap = (a, b) => a.x < b.x + b.w && b.x < a.x + a.w && a.y < b.y + b.h && b.y < a.y + a.h;

/** Finds room for new nodes near their neighbours, and moves others only to make way. */
export function settle(cy, added) {
  if (added.empty()) return;
  const placed = cy.nodes().not(added);
  const { x2, y1, h } = placed.boundingBox();
  added.positions((node, index) => {
    const anchor = node.neighborhood("node").intersection(placed)[0]?.position() ?? { x: x2 + 150, y: y1 + h / 2 };
    // The golden angle spreads any number of nodes evenly.
    const [angle, radius] = [index * 2.4, 90 + 12 * Math.sqrt(index)];
    return { x: anchor.x + radius * Math.cos(angle), y: anchor.y + radius * Math.sin(angle) };
  });
  const fixedNodeConstraint = placed.map((node) => ({ nodeId: node.id(), position: { ...node.position() } }));
  if (placed.length <= MANY) cy.layout({ ...FORCES, randomize: false, numIter: 300, fixedNodeConstraint }).run();
  separate(cy.nodes());
}

/** Moves overlapping nodes apart by the shortest distance, since the force layout lets labels overlap. */
function separate(nodes) {
  const boxes = nodes.map((node) => {
    const { x1, y1, w, h } = node.boundingBox();
    return { node, x: x1, y: y1, w: w + PADDING, h: h + PADDING, from: { x: x1, y: y1 } };
  });
  for (let round = 0, moved = true; moved && round < NUDGES; round++) {
    moved = false;
    boxes.sort((a, b) => a.x - b.x);
    boxes.forEach((a, index) => {
      for (let next = index + 1; boxes[next]?.x < a.x + a.w; next++) moved = nudge(a, boxes[next]) || moved;
    });
  }
  for (const { node, x, y, from } of boxes) node.shift({ x: x - from.x, y: y - from.y });
}

function nudge(a, b) {
  if (!overlap(a, b)) return false;
  const depth = (at, size) =>
    a[at] + a[size] / 2 < b[at] + b[size] / 2 ? a[at] + a[size] - b[at] : a[at] - b[at] - b[size];
  const [across, down] = [depth("x", "w"), depth("y", "h")];
  const [axis, distance] = Math.abs(across) < Math.abs(down) ? ["x", across] : ["y", down];
  a[axis] -= distance * 0.6;
  b[axis] += distance * 0.6;
  return true;
}
