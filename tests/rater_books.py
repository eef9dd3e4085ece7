"""Invented workbooks, laid out as a study's raters keep them."""

import openpyxl

ABOVE = [["Instructions: answer yes or no."], ["Q1 : ", "Is the history complete?"], []]
HEADER = ["case_id", "case_vignette", "conversation", "final diagnosis", "correct diagnosis", "Q1"]
CASES = {
    "a": ("An itchy elbow.", "Psoriasis"),
    "b": ("A pale patch.", "Vitiligo"),
    "c": ("A red nose.", "Rosacea"),
}


def row(case, model, *answers, said="Eczema"):
    talk = f"Doctor : I am {model}. What is wrong? \n Patient : {CASES[case][0]} \n Doctor : Since when?"
    talk += f" \n Patient : {sum(map(ord, model))} days."
    return [case, CASES[case][0], talk, f"**Final Diagnosis:** {said}", CASES[case][1], *answers]


def book(path, tabs):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for title, rows in tabs.items():
        sheet = workbook.create_sheet(title)
        for each in rows:
            sheet.append(each)
        sheet.cell(60, 12).number_format = "0"
    workbook.save(path)
    return path


def rated(path, answers, title="Q1"):
    """``answers`` are by model, and then by case."""
    tabs = {
        model: [*ABOVE, [*HEADER[:-1], title], *(row(case, model, value) for case, value in by_case.items())]
        for model, by_case in answers.items()
    }
    return book(path, tabs)


def study(folder):
    """Both rate case b, and differ on one model. Each has a case alone."""
    first = {"GPT-4": {"a": "Yes", "b": "Yes"}, "Mistral-v2": {"a": "No", "b": "No"}}
    second = {"GPT-4": {"c": "no", "b": "no"}, "Mistral-v2": {"c": "yes", "b": "no"}}
    return [
        rated(folder / "rater-1.xlsx", first),
        rated(folder / "rater-2.xlsx", second, "Q1: Complete?"),
        rated(folder / "tie-breaker.xlsx", {"GPT-4": {"b": "No"}, "Mistral-v2": {"b": None}}),
    ]
