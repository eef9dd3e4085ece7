"""Django's settings. Everything that an operator may change comes from the environment."""

import os
import secrets
from pathlib import Path
from urllib.parse import urlsplit

import django_stubs_ext

from workup import environment, home

# Lets generic classes be subscripted at run time, as the type annotations need.
django_stubs_ext.monkeypatch()

WORKUP_HOME = home.home()
WORKUP_SCRATCH = WORKUP_HOME / home.SCRATCH
WORKUP_QUARANTINE = WORKUP_HOME / home.QUARANTINE
WORKUP_JOB_LEASE_SECONDS = environment.job_lease_seconds()
WORKUP_MAX_UPLOAD_BYTES = 10 * 2**30
FILE_UPLOAD_HANDLERS = [
    "django.core.files.uploadhandler.MemoryFileUploadHandler",
    "projects.nameless_uploads.NamelessUploadHandler",
]

# A wheel carries templates/ and static/ inside the package; a checkout has them beside it.
_package = Path(__file__).resolve().parent
_assets = _package if (_package / "templates").is_dir() else _package.parent

DEBUG = False
# Commands that need no data folder sign nothing, so a throwaway key serves them.
SECRET_KEY = home.stored_secret_key() or secrets.token_urlsafe(50)

# The address at which people reach the site, when a proxy stands in front of it.
WORKUP_URL = environment.public_url()
ALLOWED_HOSTS = ["127.0.0.1", "localhost", *filter(None, [urlsplit(WORKUP_URL).hostname])]
CSRF_TRUSTED_ORIGINS = [WORKUP_URL] if WORKUP_URL else []
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = WORKUP_URL.startswith("https:")

_mail = environment.mail()
globals().update(_mail)
WORKUP_SENDS_MAIL = bool(_mail)
EMAIL_TIMEOUT = 10

INSTALLED_APPS = [
    "workup",
    "adjudication.releases",
    "adjudication.episodes",
    "adjudication.review",
    "adjudication.trajectories",
    "cases",
    "projects",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django_htmx",
    "rest_framework",
    "drf_spectacular",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "workup.static_files.StaticFilesMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "adjudication.review.views.blindness.StillBlindMiddleware",
]
# The editor sends 13 fields for each unit of evidence.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000
ROOT_URLCONF = "workup.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "projects.access.current_member",
            ],
        },
    }
]
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
    }
}

DATABASES = {
    "default": environment.database()
    or {"ENGINE": "django.db.backends.sqlite3", "NAME": str(WORKUP_HOME / home.DATABASE)}
}
if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A deferred transaction that later writes fails at once when busy; an immediate one waits.
    DATABASES["default"]["OPTIONS"] = {
        "transaction_mode": "IMMEDIATE",
        "timeout": 30,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
    }
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "projects.User"
LOGIN_URL = LOGOUT_REDIRECT_URL = "sign-in"
LOGIN_REDIRECT_URL = "home"
_validators = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_validators}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_validators}.CommonPasswordValidator"},
    {"NAME": f"{_validators}.UserAttributeSimilarityValidator"},
]

LANGUAGE_CODE = "en-gb"
TIME_ZONE = "UTC"
USE_TZ = True

STATIC_URL = "/static/"
STATICFILES_DIRS = [_assets / "static"]
# Served from where they were installed, so that there is no collectstatic step.
WHITENOISE_USE_FINDERS = True
STORAGES = {
    "default": {
        "BACKEND": "django.core.files.storage.FileSystemStorage",
        "OPTIONS": {"location": WORKUP_HOME / home.FILES, "allow_overwrite": True},
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

# The filesystem transport ignores the host, but warns if there is none.
CELERY_BROKER_URL = os.environ.get("CELERY_BROKER_URL") or "filesystem://localhost"
if CELERY_BROKER_URL.startswith("filesystem:"):
    _queue = str(WORKUP_HOME / home.QUEUE)
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "data_folder_in": _queue,
        "data_folder_out": _queue,
        "control_folder": str(WORKUP_HOME / home.QUEUE_BINDINGS),
        "polling_interval": 0.1,
    }
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "projects.tokens.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "projects.api_base.handle_exception",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Workup",
    "VERSION": "1",
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
    "COMPONENT_SPLIT_REQUEST": True,
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"stderr": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {"django.request": {"level": "ERROR"}},
}
