"""Small files in the formats of the other benchmarks."""

import base64
import io
import json

from PIL import Image

from tests.benchmarks.samples import NOTE


def png(shade=40):
    Image.new("RGB", (8, 8), (shade, shade, shade)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def data_url(shade=40):
    return f"data:image/png;base64,{base64.b64encode(png(shade)).decode()}"


def write_pictures(folder, *names):
    folder.mkdir(parents=True, exist_ok=True)
    for shade, name in enumerate(names, 1):
        (folder / name).write_bytes(png(shade))


def write_lines(path, entries):
    path.write_text("".join(f"{json.dumps(entry)}\n" for entry in entries))
    return path


def figure(number, **changes):
    fields = {
        "file": f"f{number}.png",
        "caption_prefix": f"Figure {number}",
        "caption": "Blood.",
        "type": "CT",
    }
    return fields | {"label": None, "url": "https://figures.invalid/f.png"} | changes


def mcq(label, key="A", **changes):
    options = {"A": f"{label} one", "B": f"{label} two"}
    return {"stage": label, "question": f"{label}?", "options": options, "correct_answer": key} | changes


def liveclin_case(mcqs=None, **changes):
    table = {"caption_prefix": "Table 1", "caption": "Tests", "content": "| INR | 1 |", "type": "Laboratory"}
    policy = {
        "scenario": "A sudden headache.",
        "scenario_image_details": [figure(1)],
        "scenario_table_details": [],
        "mcqs": mcqs or [mcq("Assess", "B"), mcq("Treat", image_details=[figure(2)], table_details=[table])],
    }
    fields = {"pmc": "77", "title": "A report", "Level1": "Chapter 9", "Level2": "Stroke", "ICD-10": "I60"}
    return fields | {"Rarity": 2, "exam_creation": {"final_policy": policy}} | changes


def liveclin_results(*mcqs, case_id="77"):
    mcqs = mcqs or [{"mcq_index": n, "extracted_answer": "B", "model_response": r"\boxed{B}"} for n in (0, 1)]
    return {"meta": {"model": "m"}, "summary": {}, "cases": [{"case_id": case_id, "mcqs": list(mcqs)}]}


XDDX = [
    ["Index", "patient_info", "disease_num", "rationale_num", "interpretation", "specialty"],
    ["1", NOTE, "2", "3", "{'Meningitis': ['fever', 'neck stiffness'], 'Migraine': ['aura']}", "Neurology"],
    ["2", "A cough.", "1", "1", "{'Asthma': ['cough']}", "Chest"],
]
DUAL_INF = [
    ["patient_info", "gnd_disease", "pred_disease", "pred_rationale"],
    [NOTE, "['Meningitis', 'Migraine']", "['Meningitis']", "{'Meningitis': ['fever']}"],
    ["A cough.", "['Asthma']", "['COPD']", "{'COPD': ['cough']}"],
]


def question(**changes):
    return {
        "question_id": "q1",
        "case_id": "9",
        "question": "Is the heart enlarged in Figure 2?\nA) No\nB) Yes",
        "answer": "B",
        "explanation": "It is wide.",
        "categories": "detection,diagnosis",
        "images": ["figures/9/figure_2.png", "figures/9/figure_12.png"],
    } | changes


def calling(*calls):
    """Each call is its id, its tool and its arguments."""
    listed = [{"id": id_, "function": {"name": name, "arguments": given}} for id_, name, given in calls]
    return {"role": "assistant", "content": None, "tool_calls": listed}


def result(call_id, content):
    return {"role": "tool", "tool_call_id": call_id, "content": content}


def conversation(*middle, **changes):
    middle = middle or (
        calling(("c", "measure", '{"image": "/data/figures/9/figure_2.png"}')),
        result(
            "c", [{"type": "text", "text": "0.6"}, {"type": "image_url", "image_url": {"url": data_url()}}]
        ),
    )
    messages = [
        {"role": "system", "content": "You are a secret model."},
        {"role": "user", "content": "Is the heart enlarged?\nA) No\nB) Yes"},
        *middle,
        {"role": "assistant", "content": "The answer is B."},
    ]
    return {"question_id": "q1", "model": "m", "messages": messages} | changes
