// One problem, with all that each strategy did on it.

const quote = (text) => element("pre", { dir: "auto" }, text || element("i", { className: "note" }, "empty"));
const tag = (text, className = "") => element("span", { className: `tag ${className}` }, text);
const heading = (text) => element("h4", {}, text);
const answerText = (answer) => (typeof answer === "string" ? answer : JSON.stringify(answer));
const check = (passed) => passed !== null && tag(passed ? "✓ passed" : "✗ not passed", passed ? "right" : "wrong");
const costOf = (usage) => usage.completion_tokens + usage.prompt_tokens / 4;

function facts(pairs) {
  const fact = ([name, value]) => element("div", {}, element("dt", {}, name), " ", element("dd", {}, value));
  return element("dl", { className: "settings" }, Object.entries(pairs).filter(([, value]) => value).map(fact));
}

function verdictRow([scorer, verdict]) {
  return element(
    "li",
    {},
    element("b", {}, scorer),
    verdict ? [element("span", {}, figure(verdict.value)), check(verdict.passed)] : tag("could not score"),
    verdict?.feedback && element("span", { className: "feedback", dir: "auto" }, verdict.feedback),
  );
}

function candidateCard(candidate, chosen, goTo) {
  const { id, move, parent, score, weight, answer } = candidate;
  return element(
    "li",
    { className: "candidate", tabIndex: -1 },
    element(
      "div",
      { className: "line" },
      element("b", {}, `#${id}`),
      element("span", {}, move),
      parent !== null && element("button", { className: "link", onclick: () => goTo(parent) }, `from #${parent}`),
      check(candidate.passed),
      candidate.cut_off && tag("cut off", "failed"),
      chosen && tag("chosen text", "chosen"),
      element("span", { className: "note push" }, `score ${figure(score)} · final weight ${weight.toFixed(3)}`),
      element("progress", { value: weight, ariaHidden: "true" }),
    ),
    quote(candidate.text),
    facts({ answer: answer !== null && answerText(answer), cost: candidate.cost && number(candidate.cost) }),
    element("ul", { className: "verdicts" }, Object.entries(candidate.verdicts).map(verdictRow)),
  );
}

function roundHeading(index, round) {
  const figures = round && {
    β: round.beta !== null && figure(round.beta),
    ESS: round.ess !== null && `${number(round.ess, 1)} of ${round.weights.length}`,
    "cost so far": number(costOf(round.usage)),
  };
  const weights = round?.weights.map((weight, id) => [`#${id}`, weight.toFixed(3)]);
  return [
    heading(`Round ${index + 1}`),
    round && facts(figures),
    round &&
      element("details", {}, element("summary", {}, "Weights after this round"), facts(Object.fromEntries(weights))),
  ];
}

function roundsOf({ candidates, rounds, text }) {
  const cards = candidates.map((each) => candidateCard(each, each.text === text, (id) => cards[id].focus()));
  const length = Math.max(rounds.length, ...candidates.map(({ round }) => round + 1));
  return Array.from({ length }, (_, index) => [
    roundHeading(index, rounds[index]),
    element("ol", {}, cards.filter((_, id) => candidates[id].round === index)),
  ]);
}

function resultView(result) {
  const listed = (texts) => element("ul", { className: "criteria" }, texts.map((text) => element("li", {}, text)));
  const search = `${count(result.candidates.length, "candidate")} in ${count(result.rounds.length, "round")}`;
  return [
    quote(result.text),
    result.warnings.map((warning) => element("p", { className: "caution" }, warning)),
    element(
      "details",
      { className: "search" },
      element("summary", {}, search),
      result.criteria.length > 0 && [heading("Criteria"), listed(result.criteria)],
      roundsOf(result),
    ),
  ];
}

async function attemptView(cell, strategy) {
  const title = element("h3", {}, run.strategies[strategy]);
  if (!cell) return element("article", { className: "card" }, title, element("p", {}, "Not attempted yet."));
  const { result, error, usage, seconds } = await (await attempts).at(cell.place);
  const outcome = tag(`${MARKS[cell.outcome]} ${cell.outcome}`, cell.outcome);
  return element(
    "article",
    { className: "card" },
    element("div", { className: "line" }, title, outcome),
    facts({
      answer: result && result.answer !== null && answerText(result.answer),
      checks: result && result.passed !== null && (result.passed ? "passed" : "not passed"),
      cost: number(cell.cost),
      tokens: `${number(usage.completion_tokens)} completion + ${number(usage.prompt_tokens)} prompt`,
      usage: usage.estimated && "estimated",
      requests: number(usage.requests),
      seconds: number(seconds, 2),
      "stop reason": result?.stop_reason,
    }),
    error !== null && element("p", { className: "caution" }, error),
    result && resultView(result),
  );
}

const openProblem = latest(
  async (problem) => {
    const { prompt, reference } = await questions.at(problem.place);
    const question = [heading("Prompt"), quote(prompt), reference !== null && [heading("Reference"), quote(reference)]];
    return [problem, element("div", {}, question, await Promise.all(problem.cells.map(attemptView)))];
  },
  ([problem, view]) => {
    byId("problem-title").textContent = `Problem ${problem.id}`;
    byId("problem-body").replaceChildren(view);
    if (!byId("problem").open) byId("problem").showModal();
    byId("problem").scrollTop = 0;
  },
);
