"""rapidocr's two networks: one finds lines of text, and the other reads a line."""

from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import cv2
import numpy as np

# The detector takes sides that are multiples of this.
_STRIDE = 32
LINE_HEIGHT = 48


class Reading(NamedTuple):
    text: str
    confidence: float
    # Where each letter is, as a share of the line's length.
    places: tuple[float, ...] = ()


def detect(picture: np.ndarray) -> list[np.ndarray]:
    """The four corners of each line in an 8-bit picture, clockwise from the top left."""
    rows, columns = picture.shape[:2]
    padded = cv2.copyMakeBorder(picture, 0, -rows % _STRIDE, 0, -columns % _STRIDE, cv2.BORDER_REPLICATE)
    found = _engine("det")(padded).boxes
    return [] if found is None else list(found)


def recognise(strip: np.ndarray) -> Reading:
    """Of an 8-bit picture of one upright line."""
    read = _engine("rec")(strip, return_word_box=True)
    if not read.txts:
        return Reading("", 0.0)
    words = read.word_results[0]
    places = tuple((column + 0.5) / words.line_txt_len for word in words.word_cols for column in word)
    return Reading(read.txts[0].strip(), float(read.scores[0]), places)


@cache
def _engine(step: str) -> Any:
    from rapidocr import RapidOCR

    weights = files("rapidocr") / "models"
    return RapidOCR(
        params={
            # Without these paths, rapidocr may download weights.
            "Det.model_path": str(weights / "PP-OCRv6_det_small.onnx"),
            "Rec.model_path": str(weights / "PP-OCRv6_rec_small.onnx"),
            "Global.use_det": step == "det",
            "Global.use_cls": False,
            "Global.use_rec": step == "rec",
            "Global.log_level": "error",
            # The caller chooses the scale. By default every picture is enlarged and every line padded.
            "Global.use_preprocess_img": False,
            "Global.use_vertical_padding": False,
            "Det.limit_type": "min",
            "Det.limit_side_len": _STRIDE,
            "Rec.rec_img_shape": [3, LINE_HEIGHT, LINE_HEIGHT],
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
            "EngineConfig.onnxruntime.inter_op_num_threads": 1,
        }
    )
