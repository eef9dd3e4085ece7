"""Questions for agents that have tools, judged from their logs."""
