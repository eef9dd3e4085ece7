from django import forms

from adjudication.releases.faces import Says
from adjudication.releases.placements import HELD_OUT, LONGEST_REASON, PARTS
from adjudication.releases.training import Weights
from adjudication.releases.training_export import REWARD_JUDGES
from projects.request_bodies import check_upload_size


class ReleaseForm(forms.Form):
    version = forms.CharField(max_length=40, help_text="For example 1.0. A release never changes.")
    public = forms.BooleanField(
        required=False,
        help_text="For publication: without rulings' reasons, times or the sources' own fields.",
    )
    provisional = forms.BooleanField(
        required=False, help_text="Unsettled cases go out with their proposals, marked as such."
    )
    dicom = forms.BooleanField(
        label="With DICOM",
        required=False,
        help_text="The full series, de-identified. Faces are not removed, so a public release needs a "
        "statement for each head volume.",
    )
    published_from = forms.CharField(
        required=False,
        max_length=40,
        help_text="For a rolling release: only the cases of this window, such as those newer than a model's "
        "training data. Write 2025-01-31, 2025-01 or 2025.",
    )
    published_to = forms.CharField(required=False, max_length=40)


class PlacementForm(forms.Form):
    part = forms.ChoiceField(label="From the next release on", choices=PARTS, initial=HELD_OUT)
    cases = forms.CharField(label="Case ids", required=False, strip=False, help_text="With commas between.")
    at_random = forms.IntegerField(label="Or draw this many at random", required=False, min_value=1)
    reason = forms.CharField(
        max_length=LONGEST_REASON, required=False, help_text="Needed to leave cases out."
    )


class UploadForm(forms.Form):
    file = forms.FileField(validators=[check_upload_size])


class FaceForm(forms.Form):
    statement = forms.ChoiceField(label="I state", choices=[("", "Choose…"), *Says.choices])
    reason = forms.CharField(
        label="How you know",
        required=False,
        max_length=LONGEST_REASON,
        widget=forms.TextInput({"placeholder": "Needed to change a statement. It is in no release"}),
    )


class RewardForm(forms.Form):
    consistency_weight = forms.FloatField(required=False, initial=Weights.consistency, min_value=0)
    call_weight = forms.FloatField(required=False, initial=Weights.calls, min_value=0)
    judge = forms.ChoiceField(
        label="Rewards are judged by",
        required=False,
        choices=list(
            zip(REWARD_JUDGES, ("Readers, or else an automatic judge", "Readers alone"), strict=True)
        ),
    )
