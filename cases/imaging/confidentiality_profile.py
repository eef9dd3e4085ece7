"""What becomes of each DICOM attribute: the basic profile of PS3.15 Annex E, and stricter beyond it."""

import re
from enum import Enum, auto
from functools import lru_cache

from dicomanonymizer.dicom_anonymization_databases import dicomfields_2026c as table
from pydicom.datadict import DicomDictionary  # type: ignore[attr-defined]


class Action(Enum):
    REMOVE = auto()
    EMPTY = auto()
    DUMMY = auto()
    REMAP = auto()
    # A sequence's items are cleaned in turn, and any other value is kept only if it is well formed.
    KEEP = auto()


# Where the standard offers a choice, this is the one that leaves an image valid.
_LISTED = {
    tag[0] << 16 | tag[1]: action
    for action, tags in (
        (Action.REMOVE, table.X_TAGS),
        (Action.EMPTY, table.Z_TAGS + table.X_Z_TAGS + table.Z_D_TAGS + table.X_Z_D_TAGS),
        (Action.DUMMY, table.D_TAGS + table.X_D_TAGS),
        (Action.REMAP, table.U_TAGS),
        (Action.KEEP, table.X_Z_U_STAR_TAGS),
    )
    for tag in tags
    # Longer entries are masks for curves and overlays, whose whole groups go.
    if len(tag) == 2
}
# The patient, clinical trials, the request, the visit, signatures and encrypted originals.
_PERSONAL_GROUPS = (0x0010, 0x0012, 0x0032, 0x0038, 0x0400)
# Nothing but ASCII is left, so there is no character set to declare.
_CHARACTER_SET = 0x00080005
_FREE_TEXT = ("AE", "AS", "DA", "DT", "LO", "LT", "PN", "SH", "ST", "TM", "UC", "UR", "UT")

# The only text that survives is technical, and matches one of these in full.
KNOWN_TEXT = {
    0x00080070: re.compile(  # Manufacturer
        rb"(?i)(siemens|ge|philips|canon|toshiba|hitachi|fujifilm|uih|agfa|hologic|bruker)"
        rb"([ _](healthineers|healthcare|medical|systems|corporation|mec))*"
    ),
    0x00180085: re.compile(rb"\d{1,3}[A-Z][A-Za-z]?"),  # Imaged Nucleus
    0x00181210: re.compile(  # Convolution Kernel
        rb"[A-Z][A-Za-z]?\d\d[a-z]?|[A-Z]{1,2}|\d|STANDARD|SOFT|DETAIL|BONE(PLUS)?|EDGE|LUNG|CHEST"
    ),
    0x00209056: re.compile(rb"\d{1,3}"),  # Stack ID
    0x00281054: re.compile(rb"HU|US|OD|MGML|Z_EFF|ED|EDW|HU_MOD|PCT"),  # Rescale Type
}


@lru_cache(maxsize=8192)
def rule_for(tag: int) -> tuple[Action, str, str]:
    """The action, and the attribute's standard value representation and multiplicity."""
    group = tag >> 16
    # This dictionary has no private tags and no repeating groups. Below 0008 are commands, file meta and
    # directories; from 7F00 up are pixels, signatures and padding.
    if tag not in DicomDictionary or not 0x0008 <= group < 0x7F00 or tag == _CHARACTER_SET:
        return Action.REMOVE, "", ""
    vr, multiplicity = DicomDictionary[tag][:2]
    if tag in _LISTED:
        action = _LISTED[tag]
    elif group in _PERSONAL_GROUPS or vr in ("UN", "NONE") or "O" in (vr[0], vr[-2]):
        # Nobody can tell what opaque bytes hold.
        action = Action.REMOVE
    elif vr in _FREE_TEXT and tag not in KNOWN_TEXT:
        action = Action.EMPTY
    else:
        action = Action.KEEP
    return (
        (Action.REMAP if vr == "UI" and action in (Action.KEEP, Action.DUMMY) else action),
        vr,
        multiplicity,
    )
