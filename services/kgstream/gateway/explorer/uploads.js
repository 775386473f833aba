// Sends files one at a time, and lists those that wait. They exist only in this page, so leaving it warns.
import { api } from "./api.js";
import { choice, formDialog } from "./dialog.js";
import { button, byId, count, el } from "./dom.js";
import { followRuns } from "./jobs.js";
import { notify } from "./notices.js";

const MIB = 2 ** 20;

// The first of these is being sent.
const waiting = [];
const [title, names] = [el("strong"), el("div.waiting.muted")];
const dropRest = button("Cancel", () => (waiting.splice(1), show()), ".link");
const card = el("div.notice", el("div.grow", title, names), dropRest);

addEventListener("beforeunload", (event) => waiting.length && event.preventDefault());

function show() {
  title.textContent = `Sending ${count(waiting.length, "file")}. Keep this page open.`;
  names.replaceChildren(...waiting.map(({ file }) => el("p.name", file.name)));
  if (!waiting.length) card.remove();
  else if (!card.isConnected) byId("uploads").append(card);
}

/** `fields` are the extraction options, the date and the encoding. */
export async function sendFiles(files, fields = {}) {
  const idle = !waiting.length;
  // `batch` remembers an answer that the user gave for all of these files.
  const batch = { many: files.length > 1 };
  waiting.push(...files.map((file) => ({ file, fields, batch })));
  show();
  while (idle && waiting.length) {
    const [next] = waiting;
    await send(next).catch((error) =>
      notify([el("strong", next.file.name), el("p.muted", error.message)], { fault: true }),
    );
    waiting.shift();
    show();
  }
}

async function send({ file, fields, batch }) {
  const limit = (batch.limit ??= (await api.health()).max_file_mb);
  if (file.size > limit * MIB) throw new Error(`It is over the limit of ${limit} MiB (KGSTREAM_MAX_FILE_MB).`);
  // A folder looks like a file until it is read.
  const start = await file.slice(0, 1).arrayBuffer().catch(() => null);
  if (!start) throw new Error("It cannot be read. If it is a folder, drop the files inside it.");
  const claimed = await claim(file.name, batch);
  if (!claimed) return;
  const form = new FormData();
  for (const [name, value] of Object.entries({ ...fields, id: claimed.id, file })) form.append(name, value);
  const receipt = await api.upload(form, claimed.ifExists).catch(async (error) => {
    if (error.code !== "document_exists") throw error;
    // The file holds several documents, whose ids only the server can see.
    const options = { skip: "Keep those, and add only the new ones", update: "Replace those with these versions" };
    const ifExists = await choose(`“${file.name}” reuses names`, error.message, options, batch);
    return ifExists ? api.upload(form, ifExists) : { accepted: [], skipped: [] };
  });
  followRuns(receipt.accepted);
  const bad = receipt.skipped.filter(({ error }) => error.code !== "document_exists");
  if (bad.length) throw new Error(`${count(bad.length, "line")} skipped. ${bad[0].error.message}`);
}

/** Resolves to the id to store under and what to do if it exists, or to null. Browsers hide a file's folder. */
export async function claim(id, batch = {}) {
  if (!(await isTaken(id))) return { id, ifExists: "refuse" };
  let copy = 2;
  while (await isTaken(`${id} (${copy})`)) copy += 1;
  const options = { both: `Keep both, and call this one “${id} (${copy})”`, update: "Replace it with this version" };
  const answer = await choose(`There is already a document called “${id}”`, "", options, batch);
  return answer && (answer === "both" ? { id: `${id} (${copy})`, ifExists: "refuse" } : { id, ifExists: answer });
}

/** Resolves to the key of the chosen option, or to null. */
async function choose(heading, text, options, batch) {
  if (Object.hasOwn(options, batch.answer)) return batch.answer;
  const radios = Object.entries(options).map(([value, label], index) =>
    choice("radio", label, { name: "same-name", value, checked: !index }),
  );
  const forAll = choice("checkbox", "Do the same for the other files");
  const content = [text && el("p", text), radios, batch.many && forAll];
  if (!(await formDialog({ title: heading, content, confirm: "Continue" }))) return null;
  const { value } = radios.find(({ checked }) => checked);
  if (forAll.checked) batch.answer = value;
  return value;
}

async function isTaken(id) {
  // Jobs are read before documents, since a job that ends becomes a document.
  if ((await api.jobs({ limit: 500 })).items.some((job) => job.document === id)) return true;
  return (await api.documents({ q: id, limit: 500 })).items.some((document) => document.id === id);
}
