"""Which images of a study go to which analysis, and why the others do not."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from pillion.analyzer.routing import brain, chest, mammography, skin, ultrasound
from pillion.analyzer.routing.routes import Route, Router, Series, series_name, shortened
from pillion.config import Settings
from pillion.dicom.identity import age_in_years, is_human, patient_key
from pillion.dicom.instances import Instance, text

ADULT_YEARS = 18
ROUTERS = {one.ROUTER.analysis: one.ROUTER for one in (brain, mammography, ultrasound, chest, skin)}


def route(instances: Sequence[Instance], settings: Settings) -> list[Route]:
    """One route for each analysis that was meant, or else one that declines the study."""
    by_series: dict[str, list[Instance]] = defaultdict(list)
    for instance in sorted(instances, key=lambda instance: instance.sop_uid):
        by_series[text(instance.header, "SeriesInstanceUID")].append(instance)
    study = [series for _, series in sorted(by_series.items())]
    meant: dict[str, list[Series]] = defaultdict(list)
    reasons = []
    for series in study:
        verdicts = [_why_not(instance) for instance in series]
        if wanted := [one for one, why in zip(series, verdicts, strict=True) if why is None]:
            meant[_routers(wanted[0])[0].analysis].append(wanted)
        else:
            reasons.append(f"{series_name(series)} {verdicts[0]}")
    if meant:
        return [_route(ROUTERS[m], meant[m], study, settings) for m in ROUTERS if m in meant]
    wanted_kinds = ", ".join(router.wants for router in ROUTERS.values())
    return [
        Route(None, instances, reason=f"none of: {wanted_kinds} ({'; '.join(shortened(reasons))})")
    ]


def _why_not(instance: Instance) -> str | None:
    if not (routers := _routers(instance)):
        return "is of another modality"
    return routers[0].why_not(instance.header) if "Rows" in instance.header else "is not an image"


def _routers(instance: Instance) -> list[Router]:
    modality, sop_class = text(instance.header, "Modality"), instance.header.SOPClassUID
    return [r for r in ROUTERS.values() if modality in r.modalities or sop_class in r.sop_classes]


def _route(
    router: Router, meant: Sequence[Series], study: Sequence[Series], settings: Settings
) -> Route:
    routed = router.route(meant, study, settings)
    declined = Route(router.analysis, meant[0], tentative=routed.tentative)
    if len({patient_key(one.header) for series in meant for one in series}) > 1:
        # Also seen halfway through a re-send after the patient's details were corrected.
        return replace(declined, reason="the images name more than one patient", incomplete=True)
    headers = [series[0].header for series in meant]
    if any(age is not None and age < ADULT_YEARS for age in map(age_in_years, headers)):
        return replace(declined, reason="the model is for adults only")
    if not all(map(is_human, headers)):
        return replace(declined, reason="the model is for humans only")
    return routed
