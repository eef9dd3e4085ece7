"""The queue, blinding, the reading room, disputes and training."""
