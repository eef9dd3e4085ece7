"""Slide decks as PowerPoint writes them. Lengths are in inches, on a slide of 10 by 7.5."""

import io

import numpy as np
from PIL import Image
from pptx import Presentation
from pptx.enum.shapes import MSO_SHAPE
from pptx.util import Inches

NAME = (255, 0, 0)


def png(shade, named=False):
    """100 pixels square. The red strip along the top of one that is ``named`` stands for a patient's name."""
    values = np.full((100, 100, 3), shade, np.uint8)
    values[90:, :10] = (0, 0, 255)
    if named:
        values[:10, :50] = NAME
    saved = io.BytesIO()
    Image.fromarray(values).save(saved, "PNG")
    return saved.getvalue()


def picture(shapes, data, box=(1, 2, 4, 4)):
    return shapes.add_picture(io.BytesIO(data), *map(Inches, box))


def shape(shapes, box, kind=MSO_SHAPE.RECTANGLE):
    return shapes.add_shape(kind, *map(Inches, box))


def text(shapes, words, box=(1, 6.1, 4, 0.4)):
    shapes.add_textbox(*map(Inches, box)).text_frame.text = words


class Deck:
    def __init__(self):
        self.deck = Presentation()

    def slide(self, title="", body="", pictures=(), notes="", layout=None):
        """``pictures`` are pairs of a shade and a label."""
        layout = (1 if body and not pictures else 5) if layout is None else layout
        slide = self.deck.slides.add_slide(self.deck.slide_layouts[layout])
        slide.shapes.title.text = title
        if body and pictures:
            text(slide.shapes, body, (0.5, 1.4, 9, 0.5))
        elif body:
            slide.placeholders[1].text = body
        for at, (shade, label) in enumerate(pictures):
            picture(slide.shapes, png(shade), (0.5 + 4.5 * at, 2, 4, 4))
            text(slide.shapes, label, (0.5 + 4.5 * at, 6.1, 4, 0.4))
        if notes:
            slide.notes_slide.notes_text_frame.text = notes
        return slide

    def saved(self, folder):
        self.deck.save(path := folder / "talk.pptx")
        return path


def lecture():
    deck = Deck()
    deck.slide("Neuroradiology conference", "Three unknowns", layout=0)
    deck.slide("Outline", "Case 1\nCase 2")
    deck.slide("Case 1", "45-year-old woman with a first seizure.")
    deck.slide("Case 1", pictures=[(40, "Axial T2"), (60, "Axial T1 post contrast")])
    deck.slide("What is your diagnosis?")
    pointed = deck.slide("Findings", "Enhancing left frontal dural mass.", [(60, ""), (70, "Dural tail")])
    shape(pointed.shapes, (2, 3, 1, 0.4), MSO_SHAPE.RIGHT_ARROW)
    deck.slide("Diagnosis", "Meningioma")
    deck.slide("Teaching points", "Typical in a 50-year-old woman.", notes="Mention the dural tail.")
    deck.slide("Case 2: History", "Sudden headache.")
    deck.slide("CT head", pictures=[(80, "")], notes="Diagnosis: Subarachnoid haemorrhage")
    deck.slide("Subarachnoid haemorrhage", pictures=[(90, "Aneurysm")])
    deck.slide("Thank you", pictures=[(99, "")])
    return deck
