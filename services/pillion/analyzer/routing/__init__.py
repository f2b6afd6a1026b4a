"""Which images of a study go to which analysis, and why the others do not."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pillion.analyzer.routing import brain, chest, histology, mammography, skin, ultrasound
from pillion.analyzer.routing.offers import Offer, offer
from pillion.analyzer.routing.routes import Route, Router, Series, series_name, shortened
from pillion.config import Settings
from pillion.dicom.attributes import text
from pillion.dicom.identity import age_in_years, is_human, is_one_patient
from pillion.dicom.instances import Instance

ADULT_YEARS = 18
_MODULES = (brain, mammography, ultrasound, chest, skin, histology)
ROUTERS = {one.ROUTER.analysis: one.ROUTER for one in _MODULES}


def route(instances: Sequence[Instance], settings: Settings) -> list[Route]:
    """One route for each analysis that was meant, or else one that declines the study."""
    study = by_series(instances)
    offers = {instance: offer(instance, settings) for instance in instances}
    wanting = {instance: wanted_by(instance, offers[instance]) for instance in instances}
    routes = []
    for name, router in ROUTERS.items():
        wanted = ([one for one in series if name in wanting[one]] for series in study)
        if meant := [series for series in wanted if series]:
            routed = _route(router, meant, study, settings)
            asked = (offers[one].destinations for series in meant for one in series)
            routes.append(replace(routed, destinations=sorted({d for own in asked for d in own})))
    if routes:
        return routes
    reasons = [f"{series_name(series)} {why_not(series[0], offers[series[0]])}" for series in study]
    return [Route(None, instances, reason=f"no analysis fits: {'; '.join(shortened(reasons))}")]


def by_series(instances: Sequence[Instance]) -> list[Series]:
    found: dict[str, list[Instance]] = defaultdict(list)
    for instance in sorted(instances, key=lambda instance: instance.sop_uid):
        found[text(instance.header, "SeriesInstanceUID")].append(instance)
    return [series for _, series in sorted(found.items())]


def wanted_by(instance: Instance, offered: Offer) -> list[str]:
    header = instance.header
    return [n for n in offered.analyses if "Rows" in header and not ROUTERS[n].why_not(header)]


def why_not(instance: Instance, offered: Offer) -> str:
    """For an image that no analysis wants."""
    if "Rows" not in instance.header:
        return "is not an image"
    if offered.rule and not offered.analyses:
        return f"is set aside by {offered.rule}"
    if not offered.analyses:
        modality = text(instance.header, "Modality")  # reasons are logged, and it can hold anything
        named = modality if re.fullmatch("[A-Z]{2,3}", modality) else "of another modality"
        return f"is {named}, which no rule offers to an analysis"
    return str(ROUTERS[offered.analyses[0]].why_not(instance.header))


def _route(
    router: Router, meant: Sequence[Series], study: Sequence[Series], settings: Settings
) -> Route:
    routed = router.route(meant, study, settings)
    declined = Route(router.analysis, meant[0], tentative=routed.tentative)
    if not is_one_patient([one.header for series in meant for one in series]):
        # Also seen halfway through a re-send after the patient's details were corrected. Only one
        # image is cited, so that the "not analyzed" report lists no other patient's.
        reason = "the images name more than one patient"
        return replace(declined, instances=meant[0][:1], reason=reason, incomplete=True)
    headers = [series[0].header for series in meant]
    if not all(map(is_human, headers)):
        return replace(declined, reason="the model is for humans only")
    if any(age is not None and age < ADULT_YEARS for age in map(age_in_years, headers)):
        return replace(declined, reason="the model is for adults only")
    return routed
