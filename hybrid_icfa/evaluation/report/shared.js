// The scripts are joined into one module, this one first.

const byId = (id) => document.getElementById(id);

// Children become text nodes unless they are elements. Nothing on this page sets HTML.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

const number = (value, digits = 0) => value?.toLocaleString("en", { maximumFractionDigits: digits }) ?? "–";
const figure = (value) => value?.toLocaleString("en", { maximumSignificantDigits: 3 }) ?? "–";
const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
const MARKS = { right: "✓", wrong: "✗", failed: "!" };

async function unpack(chunk) {
  const binary = atob(chunk.content.textContent);
  const bytes = new Uint8Array(binary.length);
  for (let index = 0; index < bytes.length; index++) bytes[index] = binary.charCodeAt(index);
  const json = await new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).text();
  // A double would round a long number, so an answer keeps its digits.
  const keepDigits = (key, value, read) => (key === "answer" && typeof value === "number" && read?.source) || value;
  return JSON.parse(json, chunk.dataset.shelf === "attempts" ? keepDigits : undefined);
}

// A list that is stored in chunks. A chunk is unpacked when it is first needed.
function shelf(name) {
  const chunks = [...document.querySelectorAll(`template[data-shelf=${name}]`)].map((node) => ({
    node,
    start: Number(node.dataset.start),
  }));
  const values = (chunk) => (chunk.values ??= unpack(chunk.node));
  return {
    all: async () => (await Promise.all(chunks.map(values))).flat(),
    async at(place) {
      const chunk = chunks.findLast(({ start }) => start <= place);
      return (await values(chunk))[place - chunk.start];
    },
  };
}

// Of overlapping calls, only the last is drawn: a slow search must not overwrite a newer one.
function latest(load, draw) {
  let calls = 0;
  return async (...inputs) => {
    const call = ++calls;
    const loaded = await load(...inputs);
    if (call === calls) draw(loaded);
  };
}

const questions = shelf("questions");
// The attempts are most of the file. They follow this script, which may run before they have been read.
const attempts = new Promise((resolve) => {
  if (document.readyState === "loading") addEventListener("DOMContentLoaded", resolve);
  else resolve();
}).then(() => shelf("attempts"));
const run = await shelf("run").at(0);
const problems = run.problems.map(([id, cells], place) => ({
  id,
  place,
  cells: cells.map((cell) => cell && { outcome: cell[0], cost: cell[1], warned: cell[2], place: cell[3] }),
}));
