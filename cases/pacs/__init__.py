"""Searching a PACS over DICOMweb, and pulling series from it into the usual intake."""
