// The list of problems: its search, filters and pages, and the links that open a problem.

const PAGE_SIZE = 25;
const PREVIEW_LENGTH = 240;
const LONG_OPENING = 60;

const solved = (cell) => cell?.outcome === "right";
const missed = (cell) => cell !== null && !solved(cell);
const baselineName = run.strategies[run.baseline];
const FILTERS = [
  ["All problems", () => true],
  ["Strategies disagree", (cells) => cells.some(solved) && cells.some(missed)],
  ["Solved by all", (cells) => cells.every(solved)],
  ["Solved by none", (cells) => !cells.some(solved)],
  ["With a failure", (cells) => cells.some((cell) => cell?.outcome === "failed")],
  ["With a warning", (cells) => cells.some((cell) => cell?.warned)],
  ...run.strategies.flatMap((name, at) => {
    const own = [
      [`${name} is right`, (cells) => solved(cells[at])],
      [`${name} is wrong`, (cells) => missed(cells[at])],
    ];
    const paired = [
      [`${name} beats ${baselineName}`, (cells) => solved(cells[at]) && missed(cells[run.baseline])],
      [`${name} loses to ${baselineName}`, (cells) => missed(cells[at]) && solved(cells[run.baseline])],
    ];
    return at === run.baseline ? own : [...own, ...paired];
  }),
];

// Prompts often share long instructions, so a preview starts near the place where they begin to differ.
const sharedWords = run.opening.match(/^[^]*\s/)?.[0].length ?? 0;
const skipped = problems.length > 1 && sharedWords > LONG_OPENING ? sharedWords : 0;

const linkTo = (problem) => `#problem=${encodeURIComponent(problem.id)}`;
const linked = () => problems.find((problem) => linkTo(problem) === location.hash);
let matches = problems;

async function findMatches() {
  const [, keep] = FILTERS[byId("filter").selectedIndex];
  const kept = problems.filter(({ cells }) => keep(cells));
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  if (words.length === 0) return kept;
  const all = await questions.all();
  return kept.filter(({ id, place }) => {
    const text = `${id}\n${all[place].prompt}\n${all[place].reference ?? ""}`.toLowerCase();
    return words.every((word) => text.includes(word));
  });
}

function outcomeCell(cell, strategy) {
  const mark = ({ outcome }) => element("b", { className: outcome, role: "img", ariaLabel: outcome }, MARKS[outcome]);
  const node = element("td", {}, cell ? [mark(cell), ` ${number(cell.cost)}`] : "–");
  node.dataset.label = run.strategies[strategy];
  return node;
}

async function problemRow(problem) {
  const { prompt } = await questions.at(problem.place);
  const preview = (skipped ? "… " : "") + prompt.slice(skipped, skipped + PREVIEW_LENGTH);
  const link = element("a", { href: linkTo(problem) }, element("b", {}, problem.id), element("small", {}, preview));
  return element("tr", {}, element("th", { scope: "row" }, link), problem.cells.map(outcomeCell));
}

// A button that is truly disabled would drop the keyboard's focus.
function wire(id, action) {
  byId(id).ariaDisabled = String(!action);
  byId(id).onclick = action || null;
}

const showPage = latest(
  async (wanted) => {
    const found = await findMatches();
    const pages = Math.max(1, Math.ceil(found.length / PAGE_SIZE));
    const page = Math.min(Math.max(Math.trunc(wanted) || 1, 1), pages);
    const rows = await Promise.all(found.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE).map(problemRow));
    return { found, page, pages, rows };
  },
  ({ found, page, pages, rows }) => {
    matches = found;
    byId("rows").replaceChildren(...rows);
    byId("status").textContent = `${number(found.length)} of ${count(problems.length, "problem")}`;
    byId("pages").textContent = number(pages);
    Object.assign(byId("page"), { value: page, max: pages });
    wire("previous-page", page > 1 && (() => showPage(page - 1)));
    wire("next-page", page < pages && (() => showPage(page + 1)));
  },
);

function followLink() {
  const problem = linked();
  if (!problem) return byId("problem").close();
  const at = matches.indexOf(problem);
  for (const [id, other] of [["previous-problem", matches[at - 1]], ["next-problem", matches[at + 1]]]) {
    wire(id, other && (() => location.replace(linkTo(other))));
  }
  openProblem(problem);
}

byId("filter").append(...FILTERS.map(([label]) => element("option", {}, label)));
byId("filter").addEventListener("change", () => showPage(1));
byId("search").addEventListener("input", () => showPage(1));
byId("page").addEventListener("change", ({ target }) => showPage(target.value));
byId("close").addEventListener("click", () => byId("problem").close());
byId("problem").addEventListener("close", () => linked() && history.replaceState(null, "", "#problems"));
addEventListener("hashchange", followLink);
await showPage(1);
followLink();
