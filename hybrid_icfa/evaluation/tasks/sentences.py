"""One sentence that uses given words: `keywords`, `commongen-lite` and `commongen-8`."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from random import Random

from hybrid_icfa.evaluation.problems import Problem
from hybrid_icfa.evaluation.tasks.checking import on_prose, prose_problem, task_check, verdict
from hybrid_icfa.evaluation.tasks.guards import is_echo, prose_excerpt
from hybrid_icfa.evaluation.tasks.kinds import Generated, Public, render
from hybrid_icfa.evaluation.tasks.sources import read_json
from hybrid_icfa.scorers.checks.keywords import keywords
from hybrid_icfa.scorers.checks.lengths import max_words
from hybrid_icfa.scorers.readability import is_word_list
from hybrid_icfa.values import Fault, Score

Words = tuple[str, ...]

_SCENES = (
    "kitchen chef onion knife pan soup oven bread plate apron stir chop taste bake pour burn",
    "garden farmer seed soil fence rose shovel bucket tomato bee dig plant grow pick water kneel",
    "beach wave sand shell towel boat child castle gull sun swim build splash float collect dive",
    "street bus driver corner umbrella rain crowd ticket bicycle shop wait cross hurry stop shout carry",
    "school teacher student desk pencil map lesson bell notebook chalk read draw ask listen learn whisper",
    "forest tent fire river path owl branch boot lantern hill climb hike gather sleep follow hide",
    "stage singer guitar drum audience curtain song light piano costume sing clap dance bow play cheer",
    "garage mechanic wheel engine hammer ladder paint nail box truck fix lift push measure clean drop",
)
_WORDS_BY_DIFFICULTY = {1: 3, 2: 4, 3: 6, 4: 8, 5: 12}
_NEXT_SENTENCE = re.compile(
    r"""(?<!\b[A-Z])(?<!\b[DMS][rst])(?<!\bMrs)[.!?]["”*]*\s+(["“*(]*[A-Z]|(?<=\w\w\. )(?<!etc\. )[a-z])"""
    r"|\n([^\w\n]*\w)"
)
_ABOUT_THE_TASK = re.compile(r"\b(?:sentences?|keywords?|(?:the|these|those|following|\d+) words)\b", re.I)


def sentence_fault(prompt: str, words: Sequence[str], text: str) -> Fault | None:
    """Why the text is not one natural sentence, as a requirement. The start of a good one has no fault."""
    sentence, start = prose_excerpt(text)
    off_topic = "It must describe a scene, not the task."
    if is_echo(prompt, sentence):
        return Fault(off_topic, at=start)
    talk = _ABOUT_THE_TASK.search(sentence)
    if talk and talk[0].split()[-1].lower().removesuffix("s") not in words:
        return Fault(off_topic, at=start + talk.start())
    if not sentence or is_word_list(sentence, words):
        return Fault("It must use the words naturally, not list them.")
    if second := _NEXT_SENTENCE.search(sentence):
        return Fault("It must be a single sentence.", at=start + second.start(1 if second[1] else 2))
    return None


def _one_sentence(prompt: str, words: Words, text: str) -> Score:
    fault = sentence_fault(prompt, words, text)
    return verdict(fault.message, at=fault.at) if fault else verdict(None)


def pose(problem_id: str, words: Words) -> Problem:
    most = max(25, 5 * len(words))
    prompt = render("sentence", words=words, most=most)
    checks = (
        on_prose(keywords(words)),
        on_prose(max_words(most)),
        task_check("sentence", partial(_one_sentence, prompt, words), reads_prose=True),
    )
    return prose_problem(problem_id, prompt, checks, words)


def _draw(rng: Random, difficulty: int) -> Words:
    """Words of two scenes, so that a sentence is always possible and seldom the obvious one."""
    vocabulary = " ".join(rng.sample(_SCENES, 2)).split()
    return tuple(sorted(rng.sample(vocabulary, _WORDS_BY_DIFFICULTY[difficulty])))


def concepts(row: dict[str, list[str]]) -> Words:
    """CommonGen-lite tags each word with its part of speech, as in `dog_N`."""
    return tuple(concept.rpartition("_")[0] for concept in row["concept_set"])


def _read_lite(data_dir: Path | None) -> list[Words]:
    return [concepts(row) for row in read_json("commongen_lite/gpt-4-0613.json", data_dir)]


def _read_eight(data_dir: Path | None) -> list[Words]:
    return [tuple(row["concepts"][:8]) for row in read_json("commongen_hard/commongen_hard.jsonl", data_dir)]


KEYWORDS = Generated(_draw, pose, default_difficulty=2)
COMMONGEN_LITE = Public(_read_lite, pose)
COMMONGEN_8 = Public(_read_eight, pose)
