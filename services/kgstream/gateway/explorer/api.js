// Calls the gateway. In an exported file, offline.js replaces this module.
import { address, encode } from "./address.js";
import { field, formDialog } from "./dialog.js";
import { signal } from "./signals.js";

export const live = true;
export const workspace = new URLSearchParams(location.search).get("workspace") || "default";
export const asOf = () => address.as_of;

let askingForToken;

function askForToken() {
  const wrong = sessionStorage.getItem("token") !== null;
  const input = field("Token", { type: "password", required: true, pattern: "[ -~]+" });
  askingForToken ??= formDialog({
    title: wrong ? "That token is not right" : "This server needs its token",
    content: [input, "It is the value of KGSTREAM_HTTP_TOKEN. This tab keeps it until you close it."],
    confirm: "Continue",
    submit: () => sessionStorage.setItem("token", input.value.trim()),
  }).then((given) => {
    askingForToken = undefined;
    signal("locked", !given);
    return given;
  });
  return askingForToken;
}

async function send(method, path, query = {}, body = undefined, stop = undefined) {
  const token = sessionStorage.getItem("token");
  const json = body !== undefined && !(body instanceof FormData);
  const response = await fetch(`api/${path}?${encode({ workspace, ...query })}`, {
    method,
    headers: {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(json && { "content-type": "application/json" }),
    },
    body: json ? JSON.stringify(body) : body,
    signal: stop,
  }).catch(() => {
    throw new Error("The gateway cannot be reached. Is it still running?");
  });
  if (response.status === 401 && (token !== sessionStorage.getItem("token") || (await askForToken()))) {
    return send(method, path, query, body, stop);
  }
  if (response.ok) return response;
  const { error } = await response.json().catch(() => ({}));
  const message = error ? withoutIds(error) : `The server answered ${response.status}.`;
  throw Object.assign(new Error(message), { status: response.status, code: error?.code });
}

/** The server's messages give ids, which a command can use and a reader of this page cannot. */
function withoutIds({ code, message }) {
  if (code === "ambiguous_entity") return "Several entities have that name. Pick one from the list.";
  if (/^(There is no \w+ ')?[er][0-9a-f]{20}\b/.test(message)) return "That is no longer in the graph.";
  return message.replace(/(, as|:) [er][0-9a-f]{20}\b/g, "");
}

async function call(...request) {
  const response = await send(...request);
  return response.status === 204 ? null : response.json();
}

const get = (path, query) => call("GET", path, query);
const post = (path, body) => call("POST", path, {}, body);
const at = (path, id) => `${path}/${encodeURIComponent(id)}`;

export const api = {
  // offline.js offers these reads too.
  summary: (query) => get("graph/summary", query),
  overview: (query) => get("graph/overview", query),
  entities: (query) => get("graph/entities", query),
  entity: (id, query) => get(at("graph/entities", id), query),
  neighbours: (id, query) => get(`${at("graph/entities", id)}/neighbours`, query),
  relations: (query) => get("graph/relations", query),
  relation: (id) => get(at("graph/relations", id)),
  evidence: (id, query) => get(at("graph/evidence", id), query),
  findNames: (q) => get("search/names", { q, limit: 8 }),
  documents: (query) => get("documents", query),
  async source(id) {
    const { title, date, status, last_run: run } = await get("documents/status", { id });
    return { id, title, date, status, strategy: run?.strategy, run: run?.run };
  },

  // These need the gateway.
  state: () => get("state"),
  changes: (after) => get("changes", { after, limit: 500 }),
  health: () => get("health"),
  workspaces: () => get("workspaces", { limit: 500 }),
  checkWorkspace: (name) => get("jobs", { workspace: name, limit: 1 }),
  domains: () => get("domains", { limit: 500 }),
  presets: () => get("presets"),
  exported: async (query, stop) => (await send("GET", "export", query, undefined, stop)).blob(),
  document: (id) => get("documents/status", { id }),
  text: (id, start, end) => get("documents/text", { id, start, end }),
  report: (id, query) => get("documents/report", { id, ...query }),
  addText: (body, if_exists) => call("POST", "documents", { if_exists }, body),
  upload: (form, if_exists) => call("POST", "documents/upload", { if_exists }, form),
  queue: (noteIds, options) => post("graph/extract/batch-queue", { noteIds, options }),
  act: (action, id) => call("POST", `documents/${action}`, { id }),
  jobs: (query) => get("jobs", query),
  job: (run) => get(at("jobs", run)),
  search: (q) => get("search", { q, limit: 8 }),
  paths: (query) => get("graph/paths", query),
  topics: (query) => get("topics", query),
  retrieve: (query) => get("retrieve", query),
  ask: ({ document, ...body }, stop) => call("POST", "ask", {}, document.length ? { ...body, document } : body, stop),
  conflicts: (query) => get("graph/conflicts", query),
  suggestions: (limit) => get("graph/suggestions", { limit }),
  dismiss: (first, second) => post("graph/suggestions/dismiss", { first, second }),
  create: (kind, body) => post(`graph/${kind}`, body),
  update: (kind, id, body) => call("PUT", at(`graph/${kind}`, id), {}, body),
  delete: (kind, id) => call("DELETE", at(`graph/${kind}`, id)),
  merge: (survivor, others) => post("graph/merge", { survivor, others }),
  split: (entity, documents, name) => post("graph/split", { entity, documents, name }),
  edits: (query) => get("graph/edits", query),
  undo: (id) => call("DELETE", at("graph/edits", id)),
  redo: (id) => post(`${at("graph/edits", id)}/redo`),
};
