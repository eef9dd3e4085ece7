import time

import pytest

from adjudication.benchmarks.multiple_choice.letters import (
    boxed_letter,
    letter_of,
    split_options,
    stated_letter,
    with_options,
)

OPTIONS = {"A": "Effusion", "B": "Pneumonia", "C": "E. coli", "D": "Normal", "E": "Mass", "I": "Scar"}


@pytest.mark.parametrize(
    ("text", "question", "options"),
    [
        ("Which?\nA) One\nB) Two", "Which?", ["One", "Two"]),
        ("Which?\r\n  (A) One\r\n  (B) Two\r\n", "Which?", ["One", "Two"]),
        ("Which? A. One B. Two C. Three", "Which?", ["One", "Two", "Three"]),
        (
            "Which? A) A. flavus B) C. difficile C) E. coli",
            "Which?",
            ["A. flavus", "C. difficile", "E. coli"],
        ),
        ("Which? A. One B. C. difficile C. Three", "Which?", ["One", "C. difficile", "Three"]),
        ("A: PA. B: lateral.\nWhich?\nA) One\nB) Two", "A: PA. B: lateral.\nWhich?", ["One", "Two"]),
        ("Which?\nA) One\nmore\nB) Two\n\nGive a letter.", "Which?\n\nGive a letter.", ["One\nmore", "Two"]),
        ("Is it vitamin A. Or not?", "Is it vitamin A. Or not?", []),
        ("", "", []),
    ],
)
def test_options_are_split_from_their_question(text, question, options):
    assert split_options(text) == (question, dict(zip("ABC", options, strict=False)))


def test_options_that_were_joined_split_again():
    options = {"A": "B. cereus", "B": "A) or so"}
    assert split_options(with_options("Which?", options)) == ("Which?", options)


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        ("B", "B"),
        ("**(b)**", "B"),
        ("B) Pneumonia, given the air bronchogram", "B"),
        ("Pneumonia.", "B"),
        ("E. coli", "C"),
        ("The answer is A because the angle is blunt.", "A"),
        ("The answer is A large effusion", ""),
        ("Answer: I think so", ""),
        ("The answer is B-cell lymphoma", ""),
        ("Option A is tempting, and option D is too. The answer is **B**.", "B"),
        ("Option B is incorrect.", ""),
        ("Option B is wrong, so option D.", "D"),
        ("My first answer is B. Final answer: (d)", "D"),
        ("The answer is B. The answer is D.", ""),
        ("The answer is B or D", ""),
        ("Answer: A, B, D", ""),
        ("The answer is B, I believe", "B"),
        ('{"answer": "D"}', "D"),
        ("<answer>A</answer>", "A"),
        ("The answer is F", ""),
        ("A) Effusion\nB) Pneumonia", ""),
        (r"The answer is B, no: \boxed{D}", "D"),
        ("", ""),
    ],
)
def test_a_reply_settles_on_one_option_or_none(reply, letter):
    assert stated_letter(reply, OPTIONS) == letter


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        (r"\boxed{A} then \boxed{ c }", "C"),
        (r"\boxed{\textbf{(B)}}", "B"),
        (r"\boxed{{D}}", "D"),
        (r"\boxed{B. Pneumonia}", "B"),
        (r"\boxed{A or B}", ""),
        ("B", ""),
    ],
)
def test_the_last_box_counts(reply, letter):
    assert boxed_letter(reply) == letter


def test_words_that_two_options_share_name_neither():
    assert letter_of("same", {"A": "Same", "B": "same"}) == ""


@pytest.mark.parametrize("start", ["answer", r"\boxed{", "A) x\nB) y"])
def test_a_reply_that_repeats_itself_is_read_in_linear_time(start):
    began = time.process_time()
    for filler in ("*", " ", "\n", "A) "):
        stated_letter(start + filler * 30_000, OPTIONS)
    assert time.process_time() - began < 2
