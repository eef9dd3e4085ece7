"""Settings, routes, the `workup` command and the demo."""
