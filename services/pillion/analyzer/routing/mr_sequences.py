"""What an MR image is, from its timing and, where that is missing, its name."""

import re

from pydicom import Dataset

from pillion.dicom.attributes import frame_item, numbers, text

# Milliseconds. At these inversion times fluid is nulled, from 0.064 to 7 tesla.
FLAIR_TI = (1300, 3300)
FLAIR_MIN_TR = 3000
T2_MIN_TE = 60
T2_MIN_TR = 1400
T1_MAX_TE = 35
GRADIENT_T1_MAX_TE = 10  # a longer one makes T2*
T1_MAX_TR = 1000
T1_MIN_TI = 300  # a shorter one nulls fat

_FLAIR_NAME = re.compile(r"flair|dark.?fluid|da.?fl|fluid.?atten", re.IGNORECASE)
_T1_NAME = re.compile(r"(?<![a-z])s?t1(?!\d)", re.IGNORECASE)
_DOUBLE_INVERSION_NAME = re.compile(r"(?<![a-z])(spc)?dir(?![a-z])", re.IGNORECASE)
_T2_NAME = re.compile(r"(?<![a-z])s?t2(?!\d)", re.IGNORECASE)
_MPRAGE_NAME = re.compile(r"mp.?rage|bravo|spgr", re.IGNORECASE)
_NEITHER_NAME = re.compile(
    r"swi|swan|star|\*|hemo|stir|ciss|fiesta|tof|mra|mrv|angio|scout|locali[sz]|survey|sub(?![a-z])",
    re.IGNORECASE,
)
_AGENT = r"(?:contrast\w*|gad\w*|gd|km|ce?)(?![a-z])"
_CONTRAST_NAME = re.compile(
    rf"post(?!.?op|erior)|\+ ?c(?![a-z])|(?<![a-z])(c\+|t1.?{_AGENT}|(?!c\b|c_){_AGENT})",
    re.IGNORECASE,
)
_PLAIN_NAME = re.compile(
    rf"(?<![a-z])(pre(?!.?op)(?![a-z])|nativ|plain|c-(?![a-z])"
    rf"|(pre|ohne|sans|sin|w/?o|without|non?)[ _-]?{_AGENT})",
    re.IGNORECASE,
)
_NO_AGENT = re.compile(r"|no|none|0", re.IGNORECASE)
_OTHER_IMAGE_TYPES = re.compile(
    r"\b(LOCALIZER|DIFFUSION|ADC|TRACEW|FMRI|PERFUSION|MOSAIC|P|PHASE|MIP|PROJECTION|SCREEN)\b"
)
# Sites write the head in many ways and languages, so only known other parts are ruled out.
_OTHER_BODY_PARTS = re.compile(
    "SPINE|KNEE|SHOULDER|HIP(?!P)|ANKLE|FOOT|HAND|WRIST|ELBOW|ARM|LEG|THIGH|EXTREMITY|ABDOMEN|PELVIS"
    "|CHEST|THORAX|BREAST|HEART|LIVER|KIDNEY|PROSTATE|UTERUS|FETUS|PHANTOM"
)


def why_not_flair(header: Dataset) -> str | None:
    if reason := _why_not_head_anatomy(header):
        return reason
    (tr, te, ti), names = _timing(header), _names(header)
    if (
        (tr and tr < FLAIR_MIN_TR)
        or (te and te < T2_MIN_TE)
        or (ti and not FLAIR_TI[0] <= ti <= FLAIR_TI[1])
    ):
        timing = ", ".join(f"{n} {v:g}" for n, v in (("TR", tr), ("TE", te), ("TI", ti)) if v)
        return f"has {timing} ms, which is not T2 FLAIR"
    if _DOUBLE_INVERSION_NAME.search(names) and not _FLAIR_NAME.search(names):
        return "is a double inversion recovery"
    if ti and te:
        return None
    if (_FLAIR_NAME.search(names) or ti) and (te or not _T1_NAME.search(names)):
        return None
    if "IR" in text(header, "ScanningSequence").split() and te and tr and tr >= 2 * FLAIR_MIN_TR:
        return None
    return "has neither the inversion time nor the name of a T2 FLAIR"


def companion_kind(header: Dataset) -> str | None:
    """t1, t1c or t2."""
    (tr, te, ti), names = _timing(header), _names(header)
    if _why_not_head_anatomy(header) or not why_not_flair(header) or _NEITHER_NAME.search(names):
        return None
    if te and tr:
        short = tr < T1_MAX_TR if not ti else T1_MIN_TI < ti < FLAIR_TI[0]
        if "GR" in text(header, "ScanningSequence").split() and te > GRADIENT_T1_MAX_TE:
            short = False
        t1 = te < T1_MAX_TE and (
            short or bool(_T1_NAME.search(names) or _MPRAGE_NAME.search(names))
        )
        t1 = t1 and not _T2_NAME.search(names)
        t2 = te >= T2_MIN_TE and tr >= T2_MIN_TR and not ti
    else:
        t1 = bool(_T1_NAME.search(names) or _MPRAGE_NAME.search(names))
        t2 = bool(_T2_NAME.search(names))
    if t1 == t2:
        return None
    return "t2" if t2 else "t1c" if has_contrast(header) else "t1"


def has_contrast(header: Dataset) -> bool:
    description = text(header, "SeriesDescription")
    # The name wins: some scanners copy the agent into every series of an exam that uses one.
    if _PLAIN_NAME.search(description):
        return False
    agent = not _NO_AGENT.fullmatch(text(header, "ContrastBolusAgent"))
    return agent or bool(
        header.get("ContrastBolusAgentSequence") or _CONTRAST_NAME.search(description)
    )


def _why_not_head_anatomy(header: Dataset) -> str | None:
    part = text(header, "BodyPartExamined").upper()
    # In a combined exam, every series may carry the body part of the first.
    head = re.search("HEAD|BRAIN", f"{part} {text(header, 'SeriesDescription').upper()}")
    if _OTHER_BODY_PARTS.search(part) and not head:
        return "shows another body part"
    scanning = text(header, "ScanningSequence").split()
    echo_planar = "EP" in scanning or text(header, "EchoPlanarPulseSequence") == "YES"
    if _OTHER_IMAGE_TYPES.search(text(header, "ImageType")) or echo_planar:
        return "is a localizer, functional, diffusion or projection series"
    return None


def _timing(header: Dataset) -> tuple[float | None, float | None, float | None]:
    """TR, TE and TI."""

    def milliseconds(sequence: str, *keywords: str) -> float | None:
        places = (frame_item(header, 0, sequence), header)
        values = (v for place in places for keyword in keywords for v in numbers(place, keyword))
        return next((value for value in values if value > 0), None)

    tr = milliseconds("MRTimingAndRelatedParametersSequence", "RepetitionTime")
    te = milliseconds("MREchoSequence", "EffectiveEchoTime", "EchoTime")
    ti = milliseconds("MRModifierSequence", "InversionTimes", "InversionTime")
    return tr, te, ti


def _names(header: Dataset) -> str:
    names = f"{text(header, 'SeriesDescription')} {text(header, 'SequenceName')}"
    if not text(header, "SeriesDescription"):  # some scanners give every series the exam's name
        names += f" {text(header, 'ProtocolName')}"
    return names
