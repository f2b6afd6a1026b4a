"""A route's pixels, and a digest of everything that its result depends on."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from pillion.analyzer.routing.brain import all_or_t1c
from pillion.analyzer.routing.routes import Route, unusable
from pillion.analyzer.worker_client import Image
from pillion.dicom.attributes import text
from pillion.dicom.echo_field import echo_field
from pillion.dicom.identity import filing_details, issuer
from pillion.dicom.planes import UnusableSeriesError
from pillion.dicom.slides import Survey
from pillion.dicom.sources import Source
from pillion.metrics import STAGE_SECONDS


@dataclass(frozen=True, eq=False)
class Loaded:
    source: Source
    image: Image
    companions: Mapping[str, Image]
    survey: Survey | None = None  # of a slide, whose `image` is only an overview
    content: str = ""  # a digest of its fields


@dataclass(frozen=True)
class Inputs:
    route: Route  # with the reason or notes for what could not be decoded
    loaded: list[Loaded]
    digest: str


@STAGE_SECONDS.labels("decode").time()
def load(route: Route) -> Inputs:
    notes = list(route.notes)

    def decode(source: Source) -> Loaded | None:
        try:
            return _decoded(source)
        except UnusableSeriesError as error:
            notes.append(unusable(source.title, error))
            return None

    loaded: list[Loaded] = []
    for source in route.sources:
        if not (own := decode(source)):
            continue
        # The same picture under two UIDs must not double its findings.
        same = [np.array_equal(own.image.voxels, other.image.voxels) for other in loaded]
        twin = same.index(True) if any(same) else None
        if twin is None:
            others = {n: one.image for n, c in source.companions.items() if (one := decode(c))}
            loaded.append(replace(own, companions=all_or_t1c(others)))
        elif (first := loaded[twin].source).side != source.side:
            notes.append(
                f"{source.title} repeats {first.title} with another side, so none is given"
            )
            loaded[twin] = replace(loaded[twin], source=replace(first, side=None))
    reason = route.reason or (None if loaded else "; ".join(notes))
    route = replace(route, reason=reason, notes=notes if loaded else ())
    return Inputs(route, loaded, _digest(route, loaded))


def _decoded(source: Source) -> Loaded:
    if source.slide:
        survey = Survey.of(source.slide)
        overview = Image(np.moveaxis(survey.overview, 2, 0).astype(np.float32, "C"), source.affine)
        return Loaded(source, overview, {}, survey, survey.digest())
    voxels = source.decode()
    if source.on_screen:  # its banner names the patient, and must not reach the worker
        source = replace(source, region=echo_field(voxels[0]), on_screen=False)
        voxels = voxels[:, *source.region].copy()
    return Loaded(source, Image(voxels, source.affine), {})


def series_uids(route: Route) -> tuple[str, ...]:
    return tuple(sorted({text(one.header, "SeriesInstanceUID") for one in route.instances}))


def _digest(route: Route, loaded: list[Loaded]) -> str:
    """Of values, not bytes: a PACS may send the same image again in another transfer syntax."""
    uids = (series_uids(route), sorted(instance.sop_uid for instance in route.instances))
    facts = (route.analysis, route.reason, filing_details(route.instances[0].header), uids)
    digest = hashlib.sha256(repr(facts).encode())
    # Ledgers hold digests, so what is absent adds nothing: an upgrade then makes no revision.
    extras: list[object] = [route.model, route.min_score]
    extras += [
        value
        for one in loaded
        for value in (one.source.side, one.source.view, one.source.orientation, one.content)
    ]
    extras += [one.source.spacing for one in loaded if one.survey]
    extras += sorted({issuer(instance.header) for instance in route.instances})
    filed = {repr(filing_details(instance.header)) for instance in route.instances}
    extras += sorted(filed - {repr(facts[2])})
    digest.update("".join(repr(str(value)) for value in extras if value).encode())
    # A slide's overview may come from another level, once that has arrived.
    whole = [one for one in loaded if not one.survey]
    for image in (image for one in whole for image in (one.image, *one.companions.values())):
        digest.update((image.affine.round(3) + 0.0).tobytes())  # adding 0 turns -0 into 0
        digest.update(image.voxels.data)
    return digest.hexdigest()
