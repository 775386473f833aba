// Styles the drawing. A canvas cannot use the page's colour variables, so they are read here.

export function canvasStyle() {
  const page = getComputedStyle(document.body);
  const names = ["ink", "muted", "edge", "ground", "accent", "warn", "bad"];
  const [ink, muted, line, ground, accent, warn, bad] = names.map((name) => page.getPropertyValue(`--${name}`).trim());
  const coloured = (colour) => ({ "line-color": colour, "target-arrow-color": colour, color: colour });
  const text = { "font-family": page.fontFamily, "font-size": "data(fontSize)" };
  const unreal = { "line-style": "dotted", "target-arrow-fill": "hollow" };
  const rules = {
    node: {
      ...text,
      label: "data(label)",
      width: "data(size)",
      height: "data(size)",
      "background-color": "data(colour)",
      "border-width": 2,
      "border-color": ground,
      color: ink,
      "min-zoomed-font-size": 7,
      "text-valign": "bottom",
      "text-margin-y": 4,
      "text-wrap": "wrap",
      "text-max-width": 150,
      "text-outline-color": ground,
      "text-outline-width": 2.5,
    },
    edge: {
      ...text,
      width: "data(width)",
      "curve-style": "bezier",
      "line-color": line,
      "target-arrow-color": line,
      "target-arrow-shape": "triangle",
      color: muted,
      "min-zoomed-font-size": 7,
      "text-rotation": "autorotate",
      "text-background-color": ground,
      "text-background-opacity": 1,
      "text-background-padding": 1,
    },
    "edge[?offset]": { label: "data(label)", "text-margin-x": "data(offset.x)", "text-margin-y": "data(offset.y)" },
    ".faded": { opacity: 0.55 },
    "edge.faded[?crowded]": { opacity: 0.3 },
    "edge.near": { "line-color": muted, "target-arrow-color": muted },
    "edge.near[?crowded]": { "line-opacity": 0.55 },
    "node.near, node.chosen": { "z-index": 2 },
    "node.chosen": { "outline-width": 3, "outline-color": accent, "min-zoomed-font-size": 0, "z-index": 3 },
    'edge[look="covers"]': { ...coloured(ink), width: 3 },
    "edge.chosen, edge.pointed": {
      label: "data(label)",
      ...coloured(accent),
      "font-weight": "bold",
      "min-zoomed-font-size": 0,
      "z-index": 2,
    },
    'edge[look="ended"]': { "line-style": "dashed", "line-dash-pattern": [7, 5] },
    'edge[look="later"]': unreal,
    'edge[look="planned"], edge[look="alleged"]': { ...coloured(warn), ...unreal },
    'edge[look="denied"]': { ...coloured(bad), "target-arrow-shape": "tee" },
    "edge.chosen": { width: 3 },
    ".pointed": { opacity: 1, "min-zoomed-font-size": 0, "z-index": 3 },
  };
  return Object.entries(rules).map(([selector, style]) => ({ selector, style }));
}
