"""Questions, reads, the queue, exposure, disputes, rulings and gold."""
