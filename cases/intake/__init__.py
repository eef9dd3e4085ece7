"""Bringing images into a case: the quarantine, the job, and the units of evidence that result."""
