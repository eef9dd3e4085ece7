"""What the queue goes by: what waits, who holds it, and for how long."""
