"""What freezing and importing ask of the purge, which lies above them. Each signal has one receiver."""

from django.dispatch import Signal

# Sent inside the transaction that stored it, with `project`, `identifier` and `by`. Answers what was done.
purged_text_stored = Signal()
# Sent after the transaction, with any `blobs` that a purge could not see. Answers a list of warnings.
deletions_due = Signal()
