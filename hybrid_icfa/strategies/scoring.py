"""Runs the programmatic scorers on a search's texts."""

from hybrid_icfa.concurrency import together
from hybrid_icfa.strategies.search import Search


async def run_scorers(search: Search, text: str) -> None:
    """Run the functions on a new text. With a batch scorer, it stays unfinished until `run_batches`."""
    verdicts = search.pool.verdicts[text]
    names = [name for name in search.panel.programmatic if name not in verdicts]
    if not names:
        return
    verdicts.update(dict.fromkeys(names))

    async def score(name: str) -> None:
        verdicts[name] = await search.panel.score(name, text)

    search.pool.being_scored.add(text)
    await together(map(score, search.panel.functions))
    if not search.panel.batches:
        search.pool.being_scored.remove(text)


async def run_batches(search: Search) -> None:
    """One call to each batch scorer: with the texts that are new, or with the whole pool if it asks."""
    pool = search.pool
    new = [text for text in dict.fromkeys(pool.texts) if text in pool.being_scored]

    async def score(name: str, texts: list[str]) -> None:
        if texts:
            for text, verdict in zip(texts, await search.panel.score_batch(name, texts), strict=True):
                pool.verdicts[text][name] = verdict

    batches = search.panel.batches.items()
    await together(score(name, pool.texts if batch.whole_pool else new) for name, batch in batches)
    pool.being_scored.clear()


async def score_pool(search: Search) -> None:
    """Run every programmatic scorer on candidates that came all at once."""
    await together(run_scorers(search, text) for text in search.pool.texts)
    await run_batches(search)
    for text in search.pool.texts:
        await search.pool.read_slowly(text)
