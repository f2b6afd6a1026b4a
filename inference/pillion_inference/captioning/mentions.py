"""Which chest findings a sentence asserts or denies, by keywords and negation as in NegEx."""

import re
from collections.abc import Sequence

from pillion_inference.captioning.words import sentences

KEYWORDS = {
    "atelectasis": "atelecta",
    "cardiomegaly": r"cardiomegaly|(heart|cardiac)\b.*(enlarge|large)|enlarge.*(heart|cardiac)",
    "consolidation": "consolidat",
    "edema": "edema",
    "effusion": r"(?<!pericardial )effusion|pleural fluid",
    "emphysema": r"(?<!subcutaneous )emphysema",
    "fibrosis": "fibro[st]",
    "hernia": "hernia",
    "infiltration": "infiltrat",
    "mass": r"\bmass(es)?\b",
    "nodule": "nodul",
    "pleural_thickening": r"pleural.*thicken",
    "pneumonia": "pneumonia",
    "pneumothorax": "pneumothora",
}
NEGATION = r"\b(no|not|without|negative for|free of|clear of|resolved|resolution of)\b"
NORMAL_HEART = r"(heart|cardiac)\b.*normal|normal.*(heart|cardiac)"


def mentions(sentence: Sequence[str]) -> dict[str, bool]:
    """True for what is asserted. A negation reaches to the end of its clause."""
    said = {}
    for clause in re.split(r"\b(?:but|however)\b", " ".join(sentence)):
        if re.search(NORMAL_HEART, clause):
            said["cardiomegaly"] = False
        for finding, pattern in KEYWORDS.items():
            if found := re.search(pattern, clause):
                said[finding] = not re.search(NEGATION, clause[: found.end()])
    return said


def asserted(words: Sequence[str]) -> set[str]:
    return {name for one in sentences(words) for name, yes in mentions(one).items() if yes}
