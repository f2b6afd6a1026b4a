"""Mamdani inference, and its result in words."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from pillion.reports.result import Degree, FiredRule, Reasoning, Result
from pillion.reports.rules.bases import FAINTEST, Condition, Rule, RuleBase

NO_EVIDENCE = "not enough evidence"
MOST_CLUMPS = 0.08  # with more, a picture is too blurred or crowded to trust its sizes and shapes
FEWEST_NUCLEI = 20  # a handful has no 90th percentile, and always looks uniform
SEVERITIES = np.linspace(0, 1, 101)

Facts = Mapping[str, Mapping[str, float]]  # for each input that is known, its terms' degrees


def reasoned(result: Result, base: RuleBase, signs: Mapping[str, str]) -> Result:
    """Of several pictures, it reads the one that the classifier scores highest, or the fullest."""
    chosen = max(
        result.findings,
        key=lambda one: (one.measures.get("malignant", -1), one.measures["nuclei"]),
        default=None,
    )
    found = reason(base, signs, chosen.measures if chosen else {})
    return replace(result, rules=replace(found, finding=chosen.number if chosen else None))


def reason(base: RuleBase, signs: Mapping[str, str], measures: Mapping[str, float]) -> Reasoning:
    """AND is the minimum and OR the maximum. A rule's weight scales its degree."""
    entered = {n: v for n, v in signs.items() if n in base.inputs and base.inputs[n].takes(v)}
    enough = measures.get("nuclei", FEWEST_NUCLEI) >= FEWEST_NUCLEI
    resolved = enough and measures.get("clumps", 0) <= MOST_CLUMPS
    measured = {
        name: measures[one.measure]
        for name, one in base.inputs.items()
        if resolved and one.measure and one.measure in measures and name not in entered
    }
    values: dict[str, str | float] = {**measured, **entered}
    facts = {name: base.inputs[name].degrees(value) for name, value in values.items()}
    fired = [one for rule in base.rules if (one := _fire(rule, facts)).degree >= FAINTEST]
    fired.sort(key=lambda one: -one.degree)
    degrees = [
        Degree(
            name,
            one.label,
            one.malignant,
            max((f.degree for f in fired if f.then == name), default=0),
        )
        for name, one in base.diagnoses.items()
    ]
    degrees.sort(key=lambda one: -one.degree)
    leading = [one for one in degrees if fired and one.degree == degrees[0].degree]
    score = measures.get("malignant")
    return Reasoning(
        base.name,
        " or ".join(one.label for one in leading) or NO_EVIDENCE,
        tuple(degrees),
        tuple(fired),
        _centroid(base, degrees) if fired else None,
        entered,
        measured,
        tuple(f"{name}={signs[name]}" for name in sorted(signs.keys() - entered.keys())),
        score,
        score is not None and any(one.malignant != (score >= 0.5) for one in leading),
    )


def explained(found: Reasoning) -> list[str]:
    if not found.fired:
        lines = [f"{NO_EVIDENCE.capitalize()}: no {found.base} rule fired."]
    else:
        labels = {one.name: one.label for one in found.diagnoses}
        degrees = ", ".join(f"{one.label} {one.degree:.2f}" for one in found.diagnoses)
        lines = [f"The {found.base} rules point to {found.conclusion}. Degrees: {degrees}."]
        lines += [
            f"Rule “{rule.name}” gives {labels[rule.then]} {rule.degree:.2f}: "
            f"{', '.join(rule.because)}."
            for rule in found.fired
        ]
    for heading, values in (("Entered by a reader", found.signs), ("Measured", found.measured)):
        if values:
            told = ", ".join(f"{name} {value}" for name, value in values.items())
            where = f" in finding {found.finding}" if values is found.measured else ""
            lines.append(f"{heading}{where}: {told}.".replace("_", " "))
    if found.finding and not found.measured:
        lines.append(
            f"No measure was used. They need {FEWEST_NUCLEI} nuclei, at most {MOST_CLUMPS:.0%} "
            "clumps and, for sizes, a scale; a reader's word overrules them."
        )
    if not found.signs:
        lines.append("No reader has entered a sign, and most rules need them.")
    if found.unused:
        lines.append(f"Not used, as they are not {found.base} signs: {', '.join(found.unused)}.")
    return lines


def beside_classifier(found: Reasoning) -> str:
    if found.classifier is None and not found.finding:
        return "The classifier's score is withheld: no nucleus was outlined."
    if found.classifier is None:
        return "The classifier's score is withheld: it has not learned from such pictures."
    score = f"malignancy score of {found.classifier:.2f}"
    if not found.fired:
        return f"The classifier alone gives a {score}."
    return f"This {'DISAGREES' if found.disagrees else 'agrees'} with the classifier's {score}."


def _fire(rule: Rule, facts: Facts) -> FiredRule:
    def truth(condition: Condition) -> float:
        """What nobody looked for is neither there nor absent."""
        if condition.input not in facts:
            return 0
        degree = max(facts[condition.input][term] for term in condition.terms)
        return 1 - degree if condition.denied else degree

    degree = min([*map(truth, rule.all), max(map(truth, rule.any), default=1)])
    held = [one for one in (*rule.all, *rule.any) if truth(one) >= FAINTEST]
    because = tuple(
        one.text.replace("_", " ") + f" ({truth(one):.2f})" * (truth(one) < 0.995) for one in held
    )
    return FiredRule(rule.name, rule.then, round(rule.weight * degree, 2), rule.weight, because)


def _centroid(base: RuleBase, degrees: list[Degree]) -> float:
    """Of the union of the output terms, each cut off at its diagnosis's degree."""
    union = [
        max(min(one.degree, base.diagnoses[one.name].severity.degree(x)) for one in degrees)
        for x in SEVERITIES.tolist()
    ]
    return round(float(SEVERITIES @ union / max(sum(union), 1e-9)), 2)
