"""The validity gate of format 2, which took any mention of a view to be about the image measured."""

from collections.abc import Sequence
from dataclasses import replace

from adjudication.gold.labels import CaseGold
from adjudication.releases.contents.spec import EarlierFormat
from scoring.measurement_rules import Admission, Image, MeasurementRule, has_words, mentioned


class _Rule(MeasurementRule):
    def admission(self, images: Sequence[Image]) -> Admission:
        texts = [" ; ".join(filter(None, image.texts)) for image in images]
        barring = [mentioned(self.not_on, text) for text in texts]
        if barring and all(barring):
            return Admission(False, f"The image is {barring[0]}. The rule is “{self}”.")
        fitting = [bool(mentioned(self.only_on, text)) for text in texts]
        if any(barring) or len(set(fitting)) > 1 or not any(map(has_words, texts)):
            return Admission(None, f"It is not clear what was measured. The rule is “{self}”.")
        if self.only_on and not any(fitting):
            wanted = " or ".join(self.only_on)
            return Admission(False, f"The image is not stated to be {wanted}. The rule is “{self}”.")
        return Admission(True, f"It meets the rule “{self}”.")


def _with_earlier_gate(case: CaseGold) -> CaseGold:
    protocols = {
        version: each.model_copy(
            update={"measurement_rules": tuple(_Rule(**dict(rule)) for rule in each.measurement_rules)}
        )
        for version, each in case.data.protocols.items()
    }
    return replace(case, data=replace(case.data, protocols=protocols))


EARLIER_FORMAT = EarlierFormat(version=2, as_scored=_with_earlier_gate)
