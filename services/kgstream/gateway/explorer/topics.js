// The first view of a graph that is too large to draw whole: its topics, over the canvas.
import { address, go } from "./address.js";
import { api } from "./api.js";
import { entityButton } from "./details.js";
import { button, byId, count, el, fault, joined, latestInto, pagedList } from "./dom.js";
import { refilter } from "./sidebar.js";

const PER_PAGE = 12;
const MAIN_ENTITIES = 100;
// A topic's label names its first entities, so its card lists the next ones.
const [IN_LABEL, ON_CARD] = [3, 4];
const WHOLE_GRAPH = { type: [], document: null, as_of: null, drawn: null, entity: null, relation: null };

const cover = byId("topics");
const into = latestInto(cover);

export const backToTopics = () => button("Topics", () => refilter(WHOLE_GRAPH), ".link");

/** Resolves to the topic that the address names, with its main entities. */
export async function chosenTopic() {
  const offset = Number(address.topic) - 1;
  return offset >= 0 ? (await api.topics({ offset, limit: 1, entities: MAIN_ENTITIES })).items[0] : undefined;
}

/** The topics give way to anything that the user has asked to see. */
export function wantsTopics() {
  const { topic, type, document, as_of, limit, expand, drawn, entity, relation } = address;
  return ![topic, type.length, document, as_of, limit, expand.length, drawn, entity, relation].some(Boolean);
}

export function showTopics(shown, { documents }) {
  if (shown && cover.hidden) into(el("p.muted", "Finding the topics…"));
  [cover.hidden, byId("drawing").inert] = [!shown, shown];
  return into(shown && topicsOf(documents > 1), { ifDifferent: true });
}

async function topicsOf(withSources) {
  const query = { limit: PER_PAGE, entities: IN_LABEL + ON_CARD, documents: withSources ? 2 : 0 };
  const draw = button("Draw the graph", () => go({ drawn: "all" }));
  return [
    el("div.toolbar", el("h2.grow", "Topics"), draw),
    el("p.muted", "Groups of entities that belong together, largest first. Open one to draw it."),
    await pagedList((offset) => api.topics({ ...query, offset }), topicCard, "No topics stand out.").catch(fault),
  ];
}

function topicCard({ number, label, size, sources, entities, documents }) {
  const more = sources > documents.length ? ` and ${count(sources - documents.length, "other")}` : "";
  const where = documents.length > 0 && `in ${documents.map(({ id, title }) => title || id).join(", ")}${more}`;
  return el(
    "div.card",
    el("p.subject", button(label, () => refilter({ topic: number }), ".link.fact")),
    el("p.muted.name", { title: where || "" }, joined([count(size, "entity", "entities"), where])),
    el("div", entities.slice(IN_LABEL).map(entityButton)),
  );
}
