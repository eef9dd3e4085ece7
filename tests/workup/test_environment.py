import pytest
from django.core.exceptions import ImproperlyConfigured

from workup import environment


@pytest.mark.parametrize(
    ("address", "options"),
    [
        ("s3://images", {"bucket_name": "images"}),
        (
            "s3://KEY:a%2Fb+c/d@images/site/one/?endpoint_url=https://s3.example.org:9000&region=eu-west-2",
            {
                "access_key": "KEY",
                "secret_key": "a/b+c/d",
                "bucket_name": "images",
                "location": "site/one",
                "endpoint_url": "https://s3.example.org:9000",
                "region_name": "eu-west-2",
            },
        ),
    ],
)
def test_a_buckets_address_is_read(monkeypatch, address, options):
    monkeypatch.setenv("WORKUP_STORAGE_URL", address)
    assert environment.bucket() == options


@pytest.mark.parametrize(
    ("read", "variables", "named"),
    [
        (environment.bucket, {"WORKUP_STORAGE_URL": "https://KEY:hush@images"}, "WORKUP_STORAGE_URL"),
        (environment.bucket, {"WORKUP_STORAGE_URL": "s3://KEY:hush@images?endpoint=x"}, "endpoint_url"),
        (environment.oidc_provider, {"WORKUP_OIDC_CLIENT_SECRET": "hush"}, "WORKUP_OIDC_ISSUER"),
        (
            environment.oidc_provider,
            {
                f"WORKUP_OIDC_{name}": "http://hush.example"
                for name in ("ISSUER", "CLIENT_ID", "CLIENT_SECRET")
            },
            "https",
        ),
        (environment.secret_key, {"WORKUP_SECRET_KEY": "hush"}, "50 random"),
        (
            environment.broker,
            {"CELERY_BROKER_URL": "rediss://:hush@localhost?ssl_ca_certs=/no/ca"},
            "readable",
        ),
        (environment.broker, {"CELERY_BROKER_URL": "rediss://localhost?ssl_ca_certs=README.md"}, "full path"),
        (environment.log_level, {"WORKUP_LOG_LEVEL": "debug"}, "info, warning or error"),
        (environment.host, {"WORKUP_HOST": "--workers 9"}, "127.0.0.1"),
        (
            lambda: environment.whole_number("WORKUP_WORKERS", 1, 0, 64),
            {"WORKUP_WORKERS": "-1"},
            "from 0 to 64",
        ),
    ],
)
def test_a_value_that_cannot_work_is_explained_and_no_secret_is_repeated(monkeypatch, read, variables, named):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(ImproperlyConfigured, match=named) as refusal:
        read()
    assert "hush" not in str(refusal.value)


def test_a_missing_driver_is_named_with_its_extra(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgresql://workup@database.example/workup")
    monkeypatch.setattr(environment, "find_spec", lambda name: None)
    with pytest.raises(ImproperlyConfigured, match=r"pip install '\.\[postgresql\]'"):
        environment.database()
