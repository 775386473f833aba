// The view that answers questions, finds passages, and finds paths between two entities.
import { address, follow, go } from "./address.js";
import { api } from "./api.js";
import { version } from "./changes.js";
import { conflictCard } from "./conflicts-view.js";
import { button, byId, count, el, fault, fill, latestInto } from "./dom.js";
import { evidenceCard, stillStands } from "./evidence.js";
import { asOfField, documentField } from "./filters.js";
import { inspect } from "./inspector.js";
import { entityField } from "./search.js";
import { signal } from "./signals.js";
import { timeOf, verb } from "./times.js";

const [answerArea, passageArea, pathArea] = [0, 1, 2].map(() => el("div", { "aria-live": "polite" }));
const [intoAnswer, intoPassages, intoPaths] = [answerArea, passageArea, pathArea].map(latestInto);
const chips = el("div.actions");
const question = el("input.grow", {
  required: true,
  maxLength: 2000,
  placeholder: "Who founded …?",
  "aria-label": "Question",
});
const request = () => ({ document: address.within, as_of: address.as_of });
const keyOf = () => JSON.stringify([address.question, request()]);
// The last question that was put to the model. Only the user does that, since a link must not spend tokens.
let asked;

export function startAsk() {
  const [from, to] = [entityField("From"), entityField("To")];
  const within = documentField("Limit to documents", (id) => {
    within.input.value = "";
    return go({ within: id ? [...new Set([...address.within, id])] : [] });
  });
  const form = (submit, ...controls) =>
    el("form.toolbar", { onsubmit: (event) => (event.preventDefault(), submit(event)) }, controls);
  const submit = ({ submitter }) =>
    Promise.all([go({ question: question.value }), submitter?.value !== "passages" && ask()]);
  fill(
    byId("ask-view"),
    el("h2", "Ask the documents"),
    el("p.muted", "Answers rest on your documents alone, and cite them. Finding passages calls no language model."),
    form(submit, question, el("button.primary", "Ask"), el("button", { value: "passages" }, "Find passages")),
    el("div.toolbar.limits", within, asOfField(), chips),
    answerArea,
    passageArea,
    el("h2", "How are two entities connected?"),
    form(() => go({ from: from.chosen(), to: to.chosen() }), from, to, el("button", "Find paths")),
    pathArea,
  );
  follow(["question", "within", "as_of"], showQuestion, { view: "ask" });
  follow(
    ["from", "to", "as_of"],
    ({ moved }) => Promise.all([moved && from.show(address.from), moved && to.show(address.to), showPaths()]),
    { view: "ask" },
  );
}

function showQuestion({ moved }) {
  if (moved) {
    question.value = address.question ?? "";
    if (!address.question && !byId("ask-view").contains(document.activeElement)) question.focus();
    fill(passageArea, address.question && el("p.muted", "Looking for passages…"));
  }
  const chip = (id) => button(`${id} ×`, () => go({ within: address.within.filter((each) => each !== id) }), ".chip");
  fill(chips, address.within.map(chip));
  const passages = address.question && api.retrieve({ q: address.question, ...request() }).then(passagesOf).catch(fault);
  return Promise.all([intoPassages(passages, { ifDifferent: !moved }), showAnswer()]);
}

async function ask() {
  asked?.stop.abort();
  const mine = (asked = { key: keyOf(), version: version(), stop: new AbortController() });
  showAnswer();
  await api.ask({ question: address.question, ...request() }, mine.stop.signal).then(
    (answer) => (mine.answer = answer),
    (error) => (mine.error = error),
  );
  await showAnswer();
}

const showAnswer = () => intoAnswer(answerContent().catch(fault), { ifDifferent: true });

async function answerContent() {
  if (asked?.key !== keyOf()) return null;
  const { answer, error, stop, version: then } = asked;
  if (stop.signal.aborted) return el("p.muted", "Stopped.");
  if (error) throw error;
  const stopButton = button("Stop", () => asked.stop.abort(), ".link");
  if (!answer) return el("p.muted", "Waiting for the model… ", stopButton);
  const note = (text) => el("p.callout", text, " ", button("Ask again", ask, ".link"));
  const stale = then !== version();
  if (stale && !(await stillHolds(answer))) return note("What this answer rested on has changed.");
  // With no answer, the passages below are all that there is to cite.
  const citations = answer.citations.filter(({ document }) => answer.known || !document);
  return [
    stale && note("The graph has changed since this answer."),
    el("p.answer", answer.text),
    await Promise.all(citations.map(citationCard)),
    answer.disagreements.length > 0 && el("h3", "Where the documents disagree"),
    await Promise.all(answer.disagreements.map(conflictCard)),
  ];
}

async function stillHolds({ citations, disagreements }) {
  const spans = [...citations, ...disagreements.flatMap(({ values }) => values)].flatMap(({ evidence }) => evidence);
  const relations = citations.filter(({ relation }) => relation).map(({ relation }) => api.relation(relation));
  const checks = await Promise.allSettled([...spans.map(stillStands), ...relations]);
  return checks.every(({ value }) => value);
}

function factButton({ fact, document, relation, entities }) {
  const target = document ? ["report", document] : relation ? ["relation", relation] : ["entity", entities[0]];
  return button(fact, () => inspect(...target), ".link.fact");
}

async function citationCard(citation) {
  const sentences = await Promise.all(citation.evidence.map((span) => evidenceCard(span)));
  const support = sentences.length ? sentences : el("p.muted", "You added this.");
  const body = el("div", !citation.document && factButton(citation), support);
  return el("div.citation", el("span.muted", `[${citation.number}]`), body);
}

async function passagesOf({ items, weak, message, vectors_ready: ready }) {
  const cards = items.map(async (passage) => {
    const card = await evidenceCard(passage, { names: passage.via });
    const via = passage.via.join(" → ");
    const chain = via && el("p.via", el("span.muted", "Reached through "), via);
    const facts = passage.statements.map(factButton);
    const summary = el("summary", `${count(facts.length, "fact")} from this passage`);
    const stated = facts.length > 0 && el("details", summary, facts);
    if (chain || stated) card.append(el("footer", chain, stated));
    return card;
  });
  return [
    el("h3", "Passages"),
    message && el("p.muted", message),
    weak && el("p.muted", "These have little in common with the question."),
    !ready && items.length > 0 && el("p.muted", "Some passages are not indexed by meaning yet, and match by words."),
    await Promise.all(cards),
  ];
}

function showPaths() {
  const { from, to, as_of } = address;
  return intoPaths(from && to && api.paths({ source: from, target: to, as_of }).then(pathsOf).catch(fault));
}

function pathsOf(paths) {
  const cards = paths.map((path) => {
    const name = (id) => path.entities.find((entity) => entity.id === id).name;
    const steps = path.relations.map((step) => {
      const label = [name(step.source), verb(step), name(step.target), el("span.type", timeOf(step))];
      return button(label, () => inspect("relation", step.id), ".row.relation");
    });
    const draw = button("Draw", () => signal("trace", path));
    return el("div.card.toolbar", el("div.grow", steps), draw);
  });
  return cards.length ? cards : el("p", "No path of up to four steps joins them.");
}
