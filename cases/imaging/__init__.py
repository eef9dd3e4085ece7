"""DICOM, NIfTI and pictures, turned into de-identified stacks. Plain Python, without Django."""
