"""Django's settings. Everything that an operator may change comes from the environment."""

import secrets
from pathlib import Path
from urllib.parse import urlsplit

from workup import environment, home, logs

WORKUP_HOME = home.home()
WORKUP_SCRATCH = WORKUP_HOME / home.SCRATCH
WORKUP_QUARANTINE = WORKUP_HOME / home.QUARANTINE
WORKUP_JOB_LEASE_SECONDS = environment.job_lease_seconds()
WORKUP_MAX_UPLOAD_BYTES = 10 * 2**30
FILE_UPLOAD_HANDLERS = [
    "django.core.files.uploadhandler.MemoryFileUploadHandler",
    "projects.request_bodies.NamelessUploadHandler",
]

# A wheel carries templates/, static/ and examples/ inside the package; a checkout has them beside it.
_package = Path(__file__).resolve().parent
_assets = _package if (_package / "templates").is_dir() else _package.parent
WORKUP_EXAMPLES = _assets / "examples"

DEBUG = False
# Commands that need no data folder sign nothing, so a throwaway key serves them.
SECRET_KEY = environment.secret_key() or home.stored_secret_key() or secrets.token_urlsafe(50)
# Only for decrypting. In SECRET_KEY_FALLBACKS they would also keep old signatures good.
WORKUP_OLD_SECRET_KEYS = [
    key for key in (environment.secret_key("WORKUP_OLD_SECRET_KEY"), home.stored_secret_key()) if key
]

# The address at which people reach the site, when a proxy stands in front of it.
WORKUP_URL = environment.public_url()
ALLOWED_HOSTS = ["127.0.0.1", "localhost", *filter(None, [urlsplit(WORKUP_URL).hostname])]
CSRF_TRUSTED_ORIGINS = [WORKUP_URL] if WORKUP_URL else []
_has_tls = WORKUP_URL.startswith("https:")
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = _has_tls
SECURE_SSL_HOST = urlsplit(WORKUP_URL).netloc or None
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if _has_tls else 0
SECURE_HSTS_INCLUDE_SUBDOMAINS = SECURE_HSTS_PRELOAD = _has_tls
# These ask for TLS. Without a public address the site answers only to this machine's own names.
SILENCED_SYSTEM_CHECKS = [] if WORKUP_URL else [f"security.W{number:03}" for number in (4, 8, 12, 16)]
WORKUP_OIDC = environment.oidc_provider()
WORKUP_IDLE_MINUTES = environment.whole_number("WORKUP_IDLE_MINUTES", 60, 2, 20_160)
_api_requests = environment.whole_number("WORKUP_API_REQUESTS_PER_MINUTE", 6000, 1, 10**6)

_mail = environment.mail()
globals().update(_mail)
WORKUP_SENDS_MAIL = bool(_mail)
EMAIL_TIMEOUT = 10

INSTALLED_APPS = [
    "workup",
    "adjudication.purge",
    "adjudication.releases",
    "adjudication.results",
    "adjudication.judges",
    "adjudication.drafting",
    "adjudication.episodes",
    "adjudication.curation",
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
    # Not "rest_framework", whose tags for its own pages would load all of it with the first template.
    "drf_spectacular",
]
MIDDLEWARE = [
    "workup.middleware.AccessLogMiddleware",
    "workup.middleware.ProxyMiddleware",
    "django.middleware.security.SecurityMiddleware",
    "workup.middleware.StaticFilesMiddleware",
    "csp.middleware.CSPMiddleware",
    "workup.middleware.LimitsMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "projects.access.MembershipMiddleware",
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    # After the login check, since it reads the body, and so would store a stranger's upload.
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "projects.authentication.sessions.IdleTimeoutMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "adjudication.review.middleware.StillBlindMiddleware",
]
# The editor sends 13 fields for each unit of evidence.
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000
ROOT_URLCONF = "workup.urls"
_template_loaders = [
    "django.template.loaders.filesystem.Loader",
    "django.template.loaders.app_directories.Loader",
    "workup.backends.templates.BenchmarkLoader",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_assets / "templates"],
        "OPTIONS": {
            "loaders": [("django.template.loaders.cached.Loader", _template_loaders)],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "projects.access.current_member",
                "cases.revisions.current_benchmark",
            ],
        },
    }
]
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        # The room fetches several pictures at once, and shows them from memory.
        "img-src": ["'self'", "blob:"],
        "object-src": ["'none'"],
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
DATABASES["default"] |= {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "projects.User"
SESSION_ENGINE = "projects.authentication.sessions"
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
_bucket = environment.bucket()
STORAGES = {
    "default": {"BACKEND": "workup.backends.s3_storage.S3Storage", "OPTIONS": _bucket}
    if _bucket
    else {
        "BACKEND": "workup.backends.folder_storage.FolderStorage",
        "OPTIONS": {"location": WORKUP_HOME / home.FILES, "allow_overwrite": True},
    },
    "staticfiles": {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"},
}

# The filesystem transport ignores the host, but warns if there is none.
CELERY_BROKER_URL = environment.broker() or "filesystem://localhost"
if CELERY_BROKER_URL.startswith("filesystem:"):
    _queue = str(WORKUP_HOME / home.QUEUE)
    CELERY_BROKER_TRANSPORT_OPTIONS = {
        "data_folder_in": _queue,
        "data_folder_out": _queue,
        "control_folder": str(WORKUP_HOME / home.QUEUE_BINDINGS),
        "polling_interval": 0.1,
    }
else:
    # A restored copy has the same key, and two machines may use the same folder.
    globals().update(
        environment.shared_broker(CELERY_BROKER_URL, site=f"{WORKUP_URL} {WORKUP_HOME} {SECRET_KEY}")
    )
# Jobs that are not in an app's own `tasks`, where Celery finds them by itself.
CELERY_IMPORTS = ["adjudication.curation.imports.tasks", "adjudication.curation.imports.ratings.tasks"]
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_TASK_PUBLISH_RETRY_POLICY = {"max_retries": 1, "interval_start": 0}
CELERY_TASK_IGNORE_RESULT = True
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_WORKER_PREFETCH_MULTIPLIER = 1

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "projects.authentication.bearer.BearerAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    # Each web process counts in its own cache. A shared count would cost every request a write.
    "DEFAULT_THROTTLE_CLASSES": ["rest_framework.throttling.UserRateThrottle"],
    "DEFAULT_THROTTLE_RATES": {"user": f"{_api_requests}/minute"},
    "DEFAULT_PARSER_CLASSES": [
        "projects.json_parser.BoundedJSONParser",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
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

_level = environment.log_level()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "workup.logs.JsonFormatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["stderr"], "level": "WARNING"},
    "loggers": {
        # Without Django's own handlers, which would mail whole requests.
        "django": {"handlers": [], "level": "WARNING"},
        "django.request": {"level": "ERROR"},
        **{package: {"level": _level} for package in logs.OWN_PACKAGES},
    },
}
