"""Gold labels, agreement and metrics, as pure functions. Nothing here imports Django."""
