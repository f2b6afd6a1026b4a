"""What the routing rules say of one image."""

from dataclasses import dataclass

from pydicom.uid import UID

from pillion.config import Rule, Settings
from pillion.config.peers import CONSOLE, CONSOLE_ONLY
from pillion.config.rules import shipped_rules
from pillion.dicom.attributes import coded, text
from pillion.dicom.instances import Instance


@dataclass(frozen=True)
class Offer:
    analyses: list[str]
    rule: str | None  # that chose them, by its name
    destinations: list[str]


def offer(instance: Instance, settings: Settings) -> Offer:
    """The first matching rule that names analyses chooses them, and likewise for destinations."""
    header = instance.header
    facts = _of_lot(instance) | {
        "body_part": [text(header, "BodyPartExamined"), *coded(header, "AnatomicRegionSequence")],
        "description": [
            text(header, name) for name in ("SeriesDescription", "StudyDescription", "ProtocolName")
        ],
    }
    matching = [(name, rule) for name, rule in _rules(settings) if rule.matches(facts)]
    chosen = ((rule.analyses, name) for name, rule in matching if rule.analyses is not None)
    destinations = (rule.destinations for _, rule in matching if rule.destinations)
    analyses, name = next(chosen, ([], None))
    staying = instance.senders == (CONSOLE, CONSOLE_ONLY)
    return Offer(analyses, name, [] if staying else next(destinations, settings.usual_destinations))


def may_be_analyzed(instance: Instance, settings: Settings) -> bool:
    """False holds for all images of its series, class and sender, so they need not be read."""
    facts = _of_lot(instance)
    return any(rule.analyses and rule.matches(facts) for _, rule in _rules(settings))


def _of_lot(instance: Instance) -> dict[str, list[str]]:
    sop_class, (calling, called) = text(instance.header, "SOPClassUID"), instance.senders
    return {
        "modality": [text(instance.header, "Modality")],
        "sop_class": [sop_class, UID(sop_class).name],
        "calling_ae": [calling],
        "called_ae": [called],
    }


def _rules(settings: Settings) -> list[tuple[str, Rule]]:
    own = [(f"rule {number}", rule) for number, rule in enumerate(settings.rules, start=1)]
    return [*own, *(("the shipped rules", rule) for rule in shipped_rules())]
