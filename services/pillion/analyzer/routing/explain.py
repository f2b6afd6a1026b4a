"""`pillion route`: what would happen to each series of a study, and why."""

from collections.abc import Iterator, Sequence

from pillion.analyzer.routing import by_series, route, wanted_by, why_not
from pillion.analyzer.routing.offers import offer
from pillion.analyzer.routing.routes import Route, Series, series_name
from pillion.config import Settings
from pillion.dicom.attributes import text
from pillion.dicom.instances import Instance


def explain(instances: Sequence[Instance], settings: Settings) -> Iterator[str]:
    routes = [one for one in route(instances, settings) if one.analysis]
    for series in by_series(instances):
        header = series[0].header
        words = " ".join(text(header, name) for name in ("Modality", "SeriesDescription")).strip()
        shown = "".join(letter for letter in words if letter.isprintable())
        fate = _fate(series, routes, settings)
        yield f"  {series_name(series)} ({shown}; {len(series)} objects): {fate}"
    for one in routes:
        if one.sources:
            verdict = "is run, and may still decline what the pixels show"
        else:
            verdict = f"declines: {one.reason}"
        silent = one.tentative and not one.sources
        goes = "nothing is sent" if silent else f"results go to {', '.join(one.destinations)}"
        waits = " The service would first wait for more images." if one.incomplete else ""
        yield f"  => {one.analysis} {verdict}; {goes}.{waits}"
        yield from (f"     Left out: {note}." for note in one.notes)
    if not routes:
        yield "  => No analysis fits, and nothing is sent."


def _fate(series: Series, routes: Sequence[Route], settings: Settings) -> str:
    offered, fates = offer(series[0], settings), []
    for one in routes:
        used = {instance for source in one.sources for instance in source.instances}
        if count := len(used & set(series)):
            some = "" if count == len(series) else f"{count} of them "
            fates.append(f"{some}read by {one.analysis}, by {offered.rule}")
        elif one.analysis in wanted_by(series[0], offered):
            why = "another series or image is preferred, or it is left out" if used else "declined"
            fates.append(f"offered to {one.analysis} by {offered.rule}, but {why}")
    return "; ".join(fates) or f"not used, as it {why_not(series[0], offered)}"
