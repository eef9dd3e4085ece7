"""Celery's settings for a broker that other programs may use too."""

import hashlib
import ssl
from typing import Any


def shared_broker(address: str, site: str) -> dict[str, Any]:
    """``site`` is alike in all of one site's processes, and differs between sites."""
    name = f"workup-{hashlib.sha256(site.encode()).hexdigest()[:12]}"
    chosen: dict[str, Any] = {"CELERY_BROKER_URL": address, "CELERY_TASK_DEFAULT_QUEUE": name}
    if address.lower().startswith("redis"):
        chosen["CELERY_BROKER_TRANSPORT_OPTIONS"] = {
            # Whatever their queues' names, Celery apps would share one list of unacknowledged messages.
            "global_keyprefix": f"{name}:",
            # A request must not wait for a broker that is down. The sweep sends its job later.
            "socket_connect_timeout": 1,
            "socket_timeout": 5,
            "max_retries": 0,
        }
    if address.lower().startswith("rediss:"):
        # Kombu would check nothing. Any `ssl_` option in the address replaces these two, and they are
        # then redis-py's own defaults.
        chosen["CELERY_BROKER_USE_SSL"] = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    return chosen
