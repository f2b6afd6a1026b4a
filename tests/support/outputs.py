"""Reading Pillion's objects with other people's tools."""

import re
import subprocess

from pillion.dicom.documents import summary_pdf
from pillion.dicom.instances import encode
from pillion_inference.captioning.mentions import mentions
from pillion_inference.captioning.words import sentences, tokenize

UNKNOWABLE = re.compile(
    r"left|right|lateral|both|effusions|base|basilar|apical|apex|lobe|small|large\b|mild|moderate"
    r"|severe|\d|stable|changed|no change|prior|previous|again|new\b|persist|interval|improv"
    r"|normal|clear|unremarkable|acute|xxxx"
)


def printed(document):
    """A summary's text, as poppler reads it from the page."""
    pdf = document if isinstance(document, bytes) else summary_pdf(document)
    done = subprocess.run(
        ["pdftotext", "-raw", "-", "-"], input=pdf, capture_output=True, check=True
    )
    return " ".join(done.stdout.decode().split())


def dciodvfy_errors(dataset, folder):
    (file := folder / "checked.dcm").write_bytes(encode(dataset))
    done = subprocess.run(["dciodvfy", file], capture_output=True, text=True, errors="replace")
    return [line for line in done.stderr.splitlines() if line.startswith("Error")]


def false_sentences(draft, found, assessed):
    """Judged by keywords and negation, which share no code or word list with the draft check."""
    truth = {name: name in found for name in assessed}

    def is_false(words):
        said = mentions(words)
        return not said or not said.items() <= truth.items() or UNKNOWABLE.search(" ".join(words))

    return [" ".join(words) for words in sentences(tokenize(draft)) if is_false(words)]


def sections(document):
    return dict(line.split(": ", 1) for line in document["report"].splitlines())


def pixelmed_complaints(report, folder):
    (file := folder / "report.dcm").write_bytes(encode(report))
    limits = [f"-Djdk.xml.xpath{name}Limit=0" for name in ("ExprOp", "ExprGrp", "TotalOp")]
    java = ["java", "-XX:TieredStopAtLevel=1", *limits, "-cp", "/usr/share/java/pixelmed.jar"]
    told = subprocess.check_output(
        [*java, "com.pixelmed.validate.DicomSRValidator", file], text=True
    )
    assert "Root Template Validation Complete" in told
    return [line for line in told.splitlines() if line.startswith(("Error", "Warning"))]
