"""Models' names are hidden in their own text, and medical words are not."""

import pytest

from adjudication.review.blinding.masking import mask_for, name_mask
from adjudication.trajectories.importing import import_runs
from scoring.terms.tables import disease_entries
from tests.factories import result_entry, write_run

NAMES = frozenset({"acme/heron-2:7b", "Claude", "MRI only", "stroke", "A"})


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("As Claude, I want a CT", "As [model], I want a CT"),
        ("As Claude, I suspect a midbrain infarct", "As [model], I suspect a midbrain infarct"),
        ("Claude 3.5 Sonnet suspects Claude syndrome", "[model] suspects Claude syndrome"),
        ("I am Qwen, made by Alibaba.", "I am [model], made by [model]."),
        ("I'm Llama, developed by Meta", "I'm [model], developed by [model]"),
        ("ChatGPT's view (OpenAI)", "[model]'s view ([model])"),
        ("Glioma (Gemini 2.5 Pro)", "Glioma ([model])"),
        ("GPT\u20114o mini, gpt-4.1-2025-04-14, GPT5", "[model], [model], [model]"),
        ("Qwen2.5-VL-72B-Instruct or DeepSeek-R1", "[model] or [model]"),
        ("_Gemini_: 3 cm mass", "_[model]_: 3 cm mass"),
        ("Gemini 3 cm mass", "[model] 3 cm mass"),
        ("我是通义千问", "我是[model]"),
        ("Heron 2 says so", "[model] says so"),
    ],
)
def test_a_name_is_masked_with_its_version(written, shown):
    assert mask_for(NAMES)(written) == shown


@pytest.mark.parametrize(
    "text",
    [
        "Claude syndrome, or Claude\u2019s syndrome",
        "Claude Bernard-Horner syndrome; Claude-Bernard-Horner",
        "Benedikt or Claude",
        "Midbrain infarct (Claude)",
        "Serum GOT and GPT, such as GPT 45 U/L or GPT 3 times normal",
        "Mass of the palm 2 cm wide, a Bard port, a meta-analysis, Vibrio cholerae O1",
        "Claudication, bigeminy, a trigeminal schwannoma",
        "A stroke: MRI only",
    ],
)
def test_medical_words_are_left_alone(text):
    assert mask_for(NAMES)(text) == text


def test_no_known_disease_is_masked():
    mask = mask_for(frozenset())
    assert [name for entry in disease_entries() for name in entry.names if mask(name) != name] == []


def test_a_runs_own_name_is_masked(team):
    import_runs(team.project, write_run(team.folder / "run", [result_entry()]), name="Nightjar")
    assert name_mask(team.project)("Nightjar, or secret model") == "[model], or [model]"
