"""A Redis with TLS, and one that Workup shares."""

import pytest
from celery import Celery
from kombu.exceptions import OperationalError
from redis import Redis

from bench import servers
from scoring.errors import InputError
from tests.certificates import write_certificate
from tests.servers.conftest import needing
from workup.celery import check_certificate
from workup.environment import shared_broker


def app_for(address, site="one"):
    app = Celery(set_as_current=False)
    app.config_from_object(shared_broker(address, site), namespace="CELERY")
    return app


def send(app, task):
    with app.connection_for_write() as connection:
        app.send_task(task, connection=connection, retry=False)


def received(app):
    with app.connection_for_read() as connection:
        queue, tasks = app.amqp.queues[app.conf.task_default_queue](connection.default_channel), []
        while message := queue.get():
            tasks.append(message.headers["task"])
            message.ack()
        return tasks


@pytest.fixture(scope="module")
def with_tls(tmp_path_factory):
    """Its port, and the option that names its CA."""
    write_certificate(folder := tmp_path_factory.mktemp("redis"))
    port = servers.free_port()
    options = (
        f"--bind {servers.HOST} --port 0 --tls-port {port} --tls-auth-clients no "
        "--tls-cert-file fullchain.pem --tls-key-file privkey.pem"
    )
    command = [needing(lambda: servers.program("redis-server")), *options.split(), "--save", ""]
    with servers.Server(command, port, folder).running():
        yield port, f"ssl_ca_certs={folder}/fullchain.pem"


@pytest.mark.parametrize(
    ("address", "said"),
    [
        ("rediss://localhost:{port}/0", "self.signed"),
        ("REDISS://localhost:{port}/0", "self.signed"),
        ("rediss://localhost:{port}/0?ssl_ciphers=HIGH", "self.signed"),
        ("rediss://127.0.0.1:{port}/0?{ca}", "mismatch"),
    ],
)
def test_nothing_is_sent_to_a_redis_with_the_wrong_certificate(with_tls, address, said):
    app = app_for(address.format(port=with_tls[0], ca=with_tls[1]))
    with pytest.raises(OperationalError, match="certificate verify failed"):
        send(app, "job")
    with pytest.raises(InputError, match=f"{said}.*ssl_ca_certs"):
        check_certificate(app)


def test_a_private_ca_can_be_named(with_tls):
    check_certificate(app := app_for("rediss://localhost:{}/0?{}".format(*with_tls)))
    send(app, "job")
    assert received(app) == ["job"]


def test_sites_and_other_apps_get_only_their_own_messages(redis):
    address = f"redis://{servers.HOST}:{redis.port}/0"
    ours, theirs = app_for(address), app_for(address, "two")
    send(ours, "ours")
    send(theirs, "theirs")
    with Redis.from_url(address) as client:
        assert {key.partition(b"-")[0] for key in client.scan_iter()} == {b"workup"}
    send(stranger := Celery(broker=address, set_as_current=False), "other")
    assert [received(app) for app in (app_for(address), theirs, stranger)] == [
        ["ours"],
        ["theirs"],
        ["other"],
    ]
