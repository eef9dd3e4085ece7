"""Uploading cases, runs and reads, and the preview in which an upload is checked first."""
