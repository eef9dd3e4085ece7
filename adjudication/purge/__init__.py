"""The audited purge of a patient's identifier: the one exception to "append only"."""
