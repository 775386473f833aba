// Where the nodes go.

const GAP = 50;

const FORCES = {
  name: "fcose",
  animate: false,
  fit: false,
  quality: "proof",
  nodeDimensionsIncludeLabels: true,
  packComponents: false,
  tile: false,
  nodeRepulsion: 9000,
  idealEdgeLength: 70,
  numIter: 1000,
};

const structure = (cy) => cy.elements().not(".minor");

/** Lays out each connected part alone, then sets the parts in rows, largest first, to fill the view's shape. */
export function arrange(cy) {
  const parts = structure(cy).components().sort((a, b) => b.length - a.length);
  for (const part of parts) {
    const nodes = part.nodes();
    if (nodes.length > 2) part.layout(FORCES).run();
    else nodes.positions((_, index) => ({ x: index * 150, y: 0 }));
  }
  const boxes = parts.map((part) => part.nodes().boundingBox());
  const area = boxes.reduce((total, { w, h }) => total + (w + GAP) * (h + GAP), 0);
  const width = Math.max(Math.sqrt((area * cy.width()) / (cy.height() || 1)), ...boxes.map(({ w }) => w));
  let [x, y, rowHeight] = [0, 0, 0];
  parts.forEach((part, index) => {
    const box = boxes[index];
    if (x > 0 && x + box.w / 2 > width) [x, y, rowHeight] = [0, y + rowHeight + GAP, 0];
    part.nodes().shift({ x: x - box.x1, y: y - box.y1 });
    x += box.w + GAP;
    rowHeight = Math.max(rowHeight, box.h);
  });
}

/** Finds room for new nodes near their neighbours, and moves no other. */
export function settle(cy, added) {
  const placed = cy.nodes().not(added);
  const { x2, y1, h } = placed.boundingBox();
  added.positions((node, index) => {
    const anchor = node.neighborhood("node").intersection(placed)[0]?.position() ?? { x: x2 + 150, y: y1 + h / 2 };
    // The golden angle spreads any number of nodes evenly.
    const [angle, radius] = [index * 2.4, 90 + 12 * Math.sqrt(index)];
    return { x: anchor.x + radius * Math.cos(angle), y: anchor.y + radius * Math.sin(angle) };
  });
  const fixedNodeConstraint = placed.map((node) => ({ nodeId: node.id(), position: { ...node.position() } }));
  structure(cy).layout({ ...FORCES, randomize: false, numIter: 300, fixedNodeConstraint }).run();
}
