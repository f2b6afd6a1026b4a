"""The check of a written draft against the structured findings.

A sentence passes only if the whole of it fits a small grammar. There is no word in that grammar
for a side, a size, an earlier study or health, so none of these can get through.
"""

import re
from collections.abc import Mapping, Sequence

from pillion.reports.knowledge import Class, knowledge_of
from pillion.reports.result import Result

Claims = dict[str, bool]  # for each class that a sentence speaks of, whether it is there

_OPENING = r"(?:there (?:is|are) )?"
_SEEN = r"(?: (?:is |are )?(?:seen|present|noted|identified|demonstrated))?"
_DENIAL = re.compile(
    rf"{_OPENING}no (?:(?:radiographic )?evidence of |findings of |visible |definite )?"
    rf"(?P<list>@(?:(?:, |,? or )(?:an? )?@)*){_SEEN}"
)
_ASSERTION = re.compile(
    rf"{_OPENING}(?:an? )?(?P<list>@(?:(?:, |,? and | with )(?:an? )?@)*){_SEEN}"
)


def checked_draft(result: Result, section: str) -> list[str]:
    """The passing sentences of the best draft, and a plain one for each finding that it lacks."""
    classes = knowledge_of(result).classes
    found = [finding.kind for finding in result.findings if finding.kind]
    truth = {name: name in found for name in result.assessed}
    if section == "impression":  # it holds only what was found
        truth = dict.fromkeys(found, True)
    drafts = [_passing(draft, truth, classes) for draft in result.drafts.get(section, [])]
    best = max(drafts, key=_worth, default={})
    said = {name for own in best.values() for name in own}
    asserting = [sentence for sentence, own in best.items() if any(own.values())]
    denying = [sentence for sentence in best if sentence not in asserting]
    return [*asserting, *(classes[name].present for name in found if name not in said), *denying]


def claims(sentence: str, classes: Mapping[str, Class]) -> Claims | None:
    """None for a sentence that says anything else."""
    text = sentence.lower().removesuffix(".")
    for name, one in classes.items():
        for idiom, present in one.idioms.items():
            if re.fullmatch(idiom, text):
                return {name: present}
    names = {word: name for name, one in classes.items() for word in one.words}
    term = re.compile(rf"\b(?:{'|'.join(sorted(names, key=len, reverse=True))})\b")
    for grammar, present in ((_DENIAL, False), (_ASSERTION, True)):
        if "@" not in text and grammar.fullmatch(term.sub("@", text)):
            return {names[word]: present for word in term.findall(text)}
    return None


def _passing(
    draft: Sequence[str], truth: Claims, classes: Mapping[str, Class]
) -> dict[str, Claims]:
    kept: dict[str, Claims] = {}
    for sentence in draft:
        own = claims(sentence, classes)
        repeats = own and any(name in earlier for earlier in kept.values() for name in own)
        if own and not repeats and own.items() <= truth.items():
            kept[sentence] = own
    return kept


def _worth(draft: dict[str, Claims]) -> tuple[int, int]:
    said = [present for own in draft.values() for present in own.values()]
    return sum(said), len(said)
