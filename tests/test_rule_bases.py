"""The fuzzy rule bases: the published signs, the arithmetic, and a pathologist's own edits."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.wisconsin import cross_validated
from pillion.config import ConfigError
from pillion.reports.rules.bases import SignError, check_for_any
from pillion.reports.rules.files import SHIPPED, read_rule_bases
from pillion.reports.rules.reasoning import beside_classifier, explained, reason
from tests.support.processes import pillion

BASES = read_rule_bases()
CELLS = "cell_variety=varied cell_size=enlarged atypical_mitoses"
MASTOPATHY = ("alveolar_cysts", "nested_cysts", "dilated_ducts", "lightening_epithelium")
MASTOPATHY += ("periductal_fibrosis", "pseudo_papillae", "atrophy_with_cysts")
TEXTBOOK = [
    *(
        ("histology", "non-proliferative-mastopathy", f"hyalinosis connective_proliferation {one}")
        for one in MASTOPATHY
    ),
    (
        "histology",
        "proliferative-mastopathy",
        "myoepithelial_proliferation duct_proliferation dilated_interlobular_ducts scant_stroma "
        "basement_membrane=absent myoepithelial_migration",
    ),
    (
        "histology",
        "fibroadenoma",
        "duct_proliferation stroma=coarse-oxyphilic two_cell_layers pseudo_glands hyalinosis "
        "epithelial_atrophy",
    ),
    (
        "histology",
        "carcinoma-in-situ",
        f"{CELLS} filled_ducts necrosis=isolated basement_membrane=intact",
    ),
    (
        "histology",
        "invasive-carcinoma",
        f"{CELLS} basement_membrane=breached fat_invasion tubular_structures necrosis=multiple "
        "microcalcification",
    ),
    ("cytology", "cyst", "debris=high foamy_macrophages=high apocrine_change=high"),
    (
        "cytology",
        "fibrocystic-change",
        "ductal_cells=medium protein_background=high apocrine_change=medium "
        "foamy_macrophages=medium bipolar_nuclei=medium",
    ),
    ("cytology", "fibroadenoma", "ductal_cells=high groups=finger-like bipolar_nuclei=high"),
    (
        "cytology",
        "ductal-carcinoma",
        "ductal_cells=high groups=loose bipolar_nuclei=low cell_size=large cell_shape=irregular",
    ),
]


def signs(words):
    return dict([*word.split("="), "yes"][:2] for word in words.split())


def degrees(found):
    return {one.name: one.degree for one in found.diagnoses if one.degree}


@pytest.mark.parametrize(("base", "diagnosis", "words"), TEXTBOOK)
def test_the_published_signs_give_their_diagnosis_alone(base, diagnosis, words):
    BASES[base].check(signs(words))
    assert degrees(reason(BASES[base], signs(words), {})) == {diagnosis: 1}


def test_a_degree_is_the_weakest_condition_times_the_weight_and_severity_the_centroid():
    found = reason(BASES["cytology"], {}, {"large_area_um2": 90, "irregularity": 1.275})
    assert degrees(found) == {"ductal-carcinoma": 0.35, "benign-nuclei": round(0.7 * 0.25, 2)}
    assert "cell size is large (0.75), cell shape is irregular (0.50)" in explained(found)[1]
    blurred = {"large_area_um2": 200, "irregularity": 2, "clumps": 0.2}
    assert not reason(BASES["cytology"], {}, blurred).fired
    assert 0.55 < found.severity < 0.7
    assert reason(BASES["cytology"], signs(TEXTBOOK[-2][2]), {}).severity == 0.3


def test_a_reader_overrules_a_measure_and_a_disagreement_is_spelled_out():
    measures = {"large_area_um2": 30, "size_variation": 0.3, "malignant": 0.2}
    silent = reason(BASES["histology"], signs("fat_invasion"), measures)
    assert (silent.conclusion, silent.fired, silent.disagrees) == ("not enough evidence", (), False)
    found = reason(BASES["histology"], signs("fat_invasion cell_size=enlarged"), measures)
    assert degrees(found) == {"invasive-carcinoma": 0.7} and found.disagrees
    assert "DISAGREES" in beside_classifier(found) and "0.20" in beside_classifier(found)


@given(st.data())
def test_whatever_is_entered_a_degree_comes_from_a_rule_that_is_listed(data):
    base = data.draw(st.sampled_from(list(BASES.values())))
    choices = {name: st.sampled_from(one.choices) for name, one in base.inputs.items()}
    found = reason(base, data.draw(st.fixed_dictionaries({}, optional=choices)), {})
    assert len(found.diagnoses) == len(base.diagnoses)
    for one in found.diagnoses:
        assert one.degree == max((f.degree for f in found.fired if f.then == one.name), default=0)
    assert (
        (found.conclusion == "not enough evidence") == (not found.fired) == (found.severity is None)
    )


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("dilated_ducts periductal_fibrosis", "exclude each other"),
        ("hyalinosys", "no sign 'hyalinosys'"),
        ("necrosis=yes", "one of isolated, multiple"),
        ("necrosis=1", "one of isolated, multiple"),
        ("hyalinosis=nan", "one of yes, no"),
        ("hyalinosis=2", "one of yes, no"),
    ],
)
def test_a_sign_that_cannot_be_is_refused(words, complaint):
    with pytest.raises(SignError, match=complaint):
        BASES["histology"].check(signs(words))


def edited(folder, old, new):
    text = (SHIPPED / "histology.yaml").read_text()
    assert old in text
    saved = "\ufeff" + text.replace(old, new, 1).replace("\n", "\r\n")  # as Notepad saves it
    (folder / "histology.yaml").write_bytes(saved.encode())
    return read_rule_bases(folder)["histology"]


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("[fat_invasion]", "[fat_invation]", r"rule 11 \(atypical cells in fat\): .* fat_invation"),
        (
            "[basement_membrane is breached]",
            "[basement_membrane is torn]",
            "rule 10 .* can only be",
        ),
        ("[fat_invasion]", "[fat invasion is there]", "rule 11 .* not of the form"),
        ("weight: 0.8", "weight: 0,8", r"rule 3 \(proliferating .*\): weight"),
        ("then: non-proliferative-mastopathy", "then: fibroadenoma", "no rule concludes non-prol"),
        ("then: carcinoma-in-situ", "then: dcis", "rule 7 .*: dcis is not one of"),
        ("[fat_invasion]", "[dilated_ducts, periductal_fibrosis]", "rule 11 .* never fire"),
        ("  - name: atypical cells in fat\n", "", "`all` stands twice, at line"),
        ("rises: [60, 90]", "rises: [90, 60]", "cell_size.terms.enlarged: .* ascend"),
        ("[fat_invasion]", "[fat_invasion, not fat_invasion]", "rule 11 .* never fire"),
        ("[fat_invasion]", "[necrosis is isolated, necrosis is multiple]", "rule 11 .* never fire"),
        ("[fat_invasion]", "[fat_invasion is no]", "rule 11 .* `not fat_invasion`"),
        ("weight: 0.7", "weight: 0.01", "rule 6 .* weight"),
        ("bell: [0.9, 0.1]", "bell: [0,9]", "invasive-carcinoma: severity runs from 0 to 1"),
        ("[isolated, multiple]", "[isolated, multiple, Comedo]", "necrosis: .* small letters"),
        ("- [dilated_ducts,", "- [necrosis,", "no yes-or-no input necrosis"),
        ("measure: size_variation", "measure: variety", "input cell_variety"),
    ],
)
def test_a_fault_in_a_sites_file_is_named(tmp_path, old, new, complaint):
    with pytest.raises(ConfigError, match=complaint):
        edited(tmp_path, old, new)


def test_a_file_that_an_editor_renamed_is_not_passed_over(tmp_path):
    (tmp_path / "histology.yaml.txt").touch()
    with pytest.raises(ConfigError, match="is not one of"):
        read_rule_bases(tmp_path)


def test_grades_and_no_can_be_terms(tmp_path):
    base = edited(tmp_path, "[isolated, multiple]", "[no, isolated, multiple, 3]")
    assert base.inputs["necrosis"].choices == ["no", "isolated", "multiple", "3"]
    assert [one.malignant for one in base.diagnoses.values()] == [False] * 3 + [True] * 2


@pytest.mark.parametrize(("term", "other"), [("enlarged", "cytology"), ("large", "histology")])
def test_a_term_of_the_other_base_is_accepted_beforehand_and_then_set_aside(term, other):
    check_for_any(BASES.values(), given := {"cell_size": term})
    found = reason(BASES[other], given, {"large_area_um2": 50})
    assert (found.unused, found.measured) == ((f"cell_size={term}",), {"cell_size": 50})


def test_a_handful_of_nuclei_is_no_evidence():
    measures = {"large_area_um2": 30, "irregularity": 1.05}
    found = [reason(BASES["cytology"], {}, measures | {"nuclei": n}).conclusion for n in (19, 20)]
    assert found == ["not enough evidence", "nuclei of benign look"]


def test_an_unused_term_is_warned_of_and_what_is_unknown_is_not_absent(tmp_path):
    assert [base.warnings for base in BASES.values()] == [[], []]
    base = edited(tmp_path, "[isolated, multiple]", "[isolated, multiple, comedo]")
    assert base.warnings == ["no histology rule uses necrosis is comedo"]
    base = edited(tmp_path, "[fat_invasion]", "[not two_cell_layers]")
    assert not reason(base, signs("atypical_mitoses"), {}).fired
    assert reason(base, signs("atypical_mitoses two_cell_layers=no"), {}).fired


def test_the_command_lists_inputs_and_explains_itself():
    assert "groups=cribriform|tubular" in pillion("rules", "cytology").stdout
    asked = ("rules", "histology", "Fat-Invasion", "cell_size=75")
    assert "“atypical cells in fat” gives invasive carcinoma 0.35" in pillion(*asked).stdout
    assert json.loads(pillion(*asked, "--json").stdout)["conclusion"] == "invasive carcinoma"
    refused = pillion("rules", "cytology", "debris=lots")
    assert refused.returncode == 2 and "low, medium, high" in refused.stderr


def test_the_measured_rules_sort_the_wisconsin_aspirates():
    assert cross_validated()["accuracy"] >= 0.92
