// The explorer's page.

import { chooser, make } from "../../viewer/data/dom.js";
import { counted } from "../../viewer/data/words.js";
import { answerView, resultView } from "./answers.js";
import { layerEntries, resultEntries } from "./catalogue.js";
import { call } from "./client.js";
import { Editor } from "./editor.js";

const FIRST_QUERY =
  "MATCH (a:Node {dataset: $dataset})-[r]->(b) WHERE r.weight IS NOT NULL\nRETURN a, r, b LIMIT 5000";
const part = (id) => document.getElementById(id);
let [dataset, ticket, editor, latestView, latestLists] = [null, null, null, null, null];
let lastQuery = Promise.resolve();

function showError(error) {
  part("output").replaceChildren(make("pre", { role: "alert" }, error.message));
}

/** Show what a job gives, unless another has been started since. */
async function present(job) {
  const turn = {};
  latestView = turn;
  part("output").setAttribute("aria-busy", "true");
  const view = await job().catch((error) => error);
  if (latestView !== turn) return;
  if (view instanceof Error) showError(view);
  else part("output").replaceChildren(...view);
  part("output").setAttribute("aria-busy", "false");
}

function setTicket(next) {
  ticket = next;
  editor.runButton.disabled = Boolean(ticket);
  editor.stopButton.disabled = !ticket;
}

/** Queries take turns, since Stop knows only one and a write must not be ended unasked. */
function runQuery(text, parameters) {
  const given = { text, parameters: { ...parameters, dataset }, ticket: crypto.randomUUID() };
  const asked = lastQuery.then(() => {
    setTicket(given.ticket);
    return call("query", given).finally(() => setTicket(null));
  });
  lastQuery = Promise.allSettled([asked]);
  present(async () => {
    const answer = await asked;
    if (Object.keys(answer.changes).length && dataset) listContents().catch(showError);
    return answerView(answer);
  });
}

/** A query that has not reached the database yet cannot be found there, so this asks again. */
async function stopQuery() {
  const stopping = ticket;
  while (stopping && ticket === stopping && !(await call("stop", { ticket }))) {
    await new Promise((resume) => setTimeout(resume, 200));
  }
}

function openLayer({ query, context }) {
  editor.load(query, { context: JSON.stringify(context) });
  editor.run();
}

function openResult({ name, layer }, title) {
  present(async () => resultView(title, await call("result", { dataset, name, layer })));
}

async function listContents() {
  const turn = {};
  latestLists = turn;
  const layers = await call("layers", { dataset });
  if (latestLists !== turn) return;
  editor.layers = layers.map(({ name }) => name);
  part("layers").replaceChildren(layerEntries(layers, openLayer));
  part("results").replaceChildren(make("p", { className: "quiet" }, "Checking the results…"));
  const results = await call("results", { dataset });
  if (latestLists === turn) part("results").replaceChildren(resultEntries(results, openResult));
}

async function openDataset({ name, nodes, links }) {
  dataset = name;
  document.title = `${name} · Interplex explorer`;
  part("size").textContent = `${counted(nodes, "node")}, ${counted(links, "link")}`;
  editor.layers = [];
  part("layers").replaceChildren();
  part("results").replaceChildren();
  editor.load(FIRST_QUERY);
  editor.run();
  await listContents();
}

async function startPage() {
  const { datasets, dataset: named, write, queries } = await call("start");
  editor = new Editor(queries, runQuery, () => stopQuery().catch(showError));
  part("output").before(editor.element);
  part("mode").textContent = write ? "Queries may write" : "Read-only";
  part("mode").className = write ? "warning" : "quiet";
  addEventListener("pagehide", () => ticket && call("stop", { ticket }));
  if (!datasets.length) {
    part("size").textContent = "No dataset is stored. To get two, run: interplex demo";
    return;
  }
  const open = (name) => openDataset(datasets.find((one) => one.name === name)).catch(showError);
  const names = datasets.map(({ name }) => name);
  part("size").before(chooser("Dataset", names, named, open));
  open(named ?? names[0]);
}

startPage().catch(showError);
