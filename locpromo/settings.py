"""Django's settings. What an operator may change comes from the environment: see docs/settings.md."""

import os
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import environ
from django.urls import reverse

from locpromo.errors import Refusal
from locpromo.runtime import mail, native, paths, servers

env = environ.Env()
HOME = paths.home()
PACKAGE = Path(__file__).resolve().parent
# The wheel carries templates and static files inside the package; a checkout has them beside it.
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent

DEBUG = env.bool("LOCPROMO_DEBUG", default=False)
# Not through `env`, which takes a value that starts with $ for the name of another variable.
SECRET_KEY = os.environ.get("LOCPROMO_SECRET_KEY") or paths.secret_key()
SECRET_KEY_FALLBACKS = os.environ.get("LOCPROMO_OLD_SECRET_KEYS", "").split() + paths.old_secret_keys()
HOST = env.str("LOCPROMO_HOST", default="127.0.0.1")
PORT = env.int("LOCPROMO_PORT", default=8000)
# Where people reach the product. An https address turns on everything that a public site needs.
PUBLIC_URL = env.str("LOCPROMO_URL", default=f"http://127.0.0.1:{PORT}").rstrip("/")
ALLOWED_HOSTS = [urlsplit(PUBLIC_URL).hostname, "127.0.0.1", "localhost", "[::1]"]
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
if PUBLIC_URL.startswith("https:"):
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_REDIRECT_EXEMPT = ["^healthz$"]
    SECURE_HSTS_SECONDS = 365 * 24 * 3600
    # These ask for includeSubDomains and preload, which bind other sites and are for the domain's owner to choose.
    SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
# Tile servers may refuse requests with no referrer. They see the origin only.
SECURE_REFERRER_POLICY = "strict-origin-when-cross-origin"

INSTALLED_APPS = [
    "apps.audit",
    "apps.outbox",
    "apps.accounts",
    "apps.jobs",
    "apps.datasets",
    "apps.venues",
    "apps.training",
    "apps.lab",
    "apps.insights",
    "apps.campaigns",
    "apps.planning",
    "apps.recommendations",
    "apps.schedules",
    "apps.privacy",
    "apps.operations",
    "apps.home",
    "django.contrib.admin.apps.SimpleAdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.gis",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.postgres",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "django.forms",
    "axes",
    "django_celery_beat",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]

MIDDLEWARE = [
    "locpromo.logs.request_id_middleware",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.middleware.gzip.GZipMiddleware",
    "csp.middleware.CSPMiddleware",
    "locpromo.web.middleware.PageMiddleware",
    "apps.operations.webserver.middleware.outage_middleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "locpromo.web.middleware.SlashMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    # These two come before the CSRF check, which reads the whole body.
    "django.contrib.auth.middleware.LoginRequiredMiddleware",
    "locpromo.web.middleware.RefusalMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "locpromo.web.submissions.SubmissionMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]
ROOT_URLCONF = "locpromo.urls"
# The pages of people and venues belong to apps above the one that stores them.
ABSOLUTE_URL_OVERRIDES = {
    "datasets.person": lambda person: reverse("recommendations:person", args=[person.pk]),
    "datasets.venue": lambda venue: reverse("campaigns:planner", args=[venue.pk]),
}
CSRF_FAILURE_VIEW = "locpromo.web.refusals.csrf_failure"
WSGI_APPLICATION = "locpromo.wsgi.application"
TEST_RUNNER = "tests.runner.PytestRunner"
DATA_UPLOAD_MAX_MEMORY_SIZE = 16 * 2**20
DATA_UPLOAD_MAX_NUMBER_FIELDS = 5000  # a plan's address has one for each person who is pinned or left out

TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "locpromo.web.tags",
            ],
        },
    }
]
FORM_RENDERER = "locpromo.web.forms.Renderer"

GDAL_LIBRARY_PATH, GEOS_LIBRARY_PATH = native.geo_libraries()
DATABASES = {
    "default": env.db_url_config(servers.database_url(), engine="django.contrib.gis.db.backends.postgis")
    | {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
}
# Without these, a server that has vanished from the network would hold each client for many minutes.
_patience = {"connect_timeout": servers.CONNECT_SECONDS, "keepalives_idle": 30, "tcp_user_timeout": 60_000}
DATABASES["default"]["OPTIONS"] = _patience | DATABASES["default"].get("OPTIONS", {})
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
CACHES: dict[str, dict[str, Any]] = {
    "default": {
        "BACKEND": "django.core.cache.backends.redis.RedisCache",
        "LOCATION": servers.redis_url(),
        "OPTIONS": {"socket_timeout": servers.CONNECT_SECONDS},
    }
}

STATIC_URL = "/static/"
STATIC_ROOT = paths.folder("static")
STATICFILES_DIRS = [
    ASSETS / "static",
    ("plotly", Path(find_spec("plotly").origin).parent / "package_data"),  # type: ignore[union-attr,arg-type]
]
WHITENOISE_USE_FINDERS = True  # `locpromo serve web` serves compressed copies instead
MEDIA_ROOT = HOME / "files"
FILE_UPLOAD_TEMP_DIR = paths.folder("scratch")
FILE_UPLOAD_PERMISSIONS = 0o600
STORAGES: dict[str, dict[str, Any]] = {
    "default": {"BACKEND": "django.core.files.storage.FileSystemStorage"},
    "staticfiles": {"BACKEND": "whitenoise.storage.CompressedStaticFilesStorage"},
}
if _bucket := os.environ.get("LOCPROMO_S3_BUCKET"):
    if not os.environ.get("LOCPROMO_SECRET_KEY"):
        raise Refusal(
            "Machines that share a bucket must share a secret key too. Set LOCPROMO_SECRET_KEY to the same text on"
            f" each: that in {HOME / 'secret_key'} if this home has been in use."
        )
    # boto3 takes the credentials from AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
    STORAGES["default"] = {
        "BACKEND": "apps.operations.bucket.BucketStorage",
        "OPTIONS": {
            "bucket_name": _bucket,
            "endpoint_url": os.environ.get("LOCPROMO_S3_ENDPOINT") or None,
            "region_name": os.environ.get("LOCPROMO_S3_REGION") or None,
            "location": os.environ.get("LOCPROMO_S3_FOLDER", "locpromo").strip("/"),
            "max_memory_size": 16 * 2**20,  # larger downloads pass through the scratch folder
        },
    }

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"django.contrib.auth.password_validation.{name}Validator"}
    for name in ("UserAttributeSimilarity", "MinimumLength", "CommonPassword", "NumericPassword")
]
AUTHENTICATION_BACKENDS = ["axes.backends.AxesStandaloneBackend", "django.contrib.auth.backends.ModelBackend"]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
# By both together, so that a stranger cannot lock someone out of their own account.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_CLIENT_IP_CALLABLE = "locpromo.web.rates.client_address"
AXES_LOCKOUT_CALLABLE = "apps.accounts.views.locked_out"
AXES_SENSITIVE_PARAMETERS = ["username", "ip_address", "next"]  # `next` may be a search for a person
AXES_RESET_ON_SUCCESS = AXES_DISABLE_ACCESS_LOG = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = AXES_VERBOSE = False
# At most this many in this many seconds.
RATES = {
    "plans": (1200, 60),  # new ones, per account
    "long jobs": (120, 60),  # per account
    "scores": (600, 60),  # requests, per account
    "batches": (6000, 60),  # per account
    "sign-in failures": (50, 900),  # per address, whatever the name
    "password resets": (10, 900),  # per address
    "wrong codes": (20, 600),  # per account at the till, and per address on offer pages
}
PASSWORD_RESET_TIMEOUT = 3 * 24 * 3600  # invitations too
LOGIN_URL = LOGOUT_REDIRECT_URL = "accounts:sign-in"
LOGIN_REDIRECT_URL = "home"

# With no mail server, messages are written into the home's `mail` folder.
globals().update(mail.settings_for(os.environ.get("EMAIL_URL") or "filemail:///"), EMAIL_FILE_PATH=HOME / "mail")
EMAIL_TIMEOUT = 20
DEFAULT_FROM_EMAIL = SERVER_EMAIL = env.str("LOCPROMO_MAIL_FROM", default=f"locpromo@{ALLOWED_HOSTS[0]}")

TIME_ZONE = env.str("LOCPROMO_TIME_ZONE", default="UTC")
USE_I18N = False
CURRENCY = os.environ.get("LOCPROMO_CURRENCY", "$")
FORMAT_MODULE_PATH = "locpromo.web.formats"

# The street map: a MapLibre style's address, or "none".
BASEMAP = env.str("LOCPROMO_BASEMAP", default="https://tiles.openfreemap.org/styles/positron")
BASEMAP = "" if BASEMAP == "none" else BASEMAP
_map_origins = ["{0.scheme}://{0.netloc}".format(urlsplit(BASEMAP))] if BASEMAP else []
_map_origins += env.list("LOCPROMO_BASEMAP_ORIGINS", default=[])
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": ["'self'"],
        "connect-src": ["'self'", *_map_origins],
        "img-src": ["'self'", "data:", "blob:", *_map_origins],
        "style-src": ["'self'", "'unsafe-inline'"],  # Plotly and MapLibre write styles
        "worker-src": ["'self'"],
        "base-uri": ["'none'"],
        "form-action": ["'self'"],
        "frame-ancestors": ["'none'"],
        "object-src": ["'none'"],
    }
}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "apps.accounts.authentication.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["apps.accounts.permissions.IsAnalyst"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_PARSER_CLASSES": ["locpromo.web.inputs.JSONParser"],
    "DEFAULT_PAGINATION_CLASS": "locpromo.web.api.Pagination",
    "DEFAULT_SCHEMA_CLASS": "locpromo.web.schema.AutoSchema",
    "EXCEPTION_HANDLER": "locpromo.web.api.handle_exception",
    "NUM_PROXIES": env.int("LOCPROMO_PROXIES", default=int(PUBLIC_URL.startswith("https:"))),  # TLS needs one
    "TEST_REQUEST_DEFAULT_FORMAT": "json",
}
SPECTACULAR_SETTINGS = {
    "TITLE": "locpromo",
    "DESCRIPTION": "Send `Authorization: Bearer TOKEN`. Make one on your account page or with `locpromo user token`.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "COMPONENT_SPLIT_REQUEST": True,
    "ENUM_NAME_OVERRIDES": {"JobStatusEnum": "apps.jobs.models.JobStatus"},
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_PERMISSIONS": ["rest_framework.permissions.IsAuthenticated"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "/static/logo.svg",
}

# A running job that has been silent for this many seconds has lost its worker.
JOB_TIMEOUT = max(env.int("LOCPROMO_JOB_TIMEOUT", default=60), 12)
CLIENT_TIMEOUT = JOB_TIMEOUT / 2  # seconds for which a request or a download may stand still
CELERY_BROKER_URL = servers.broker_url()
CELERY_TASK_IGNORE_RESULT = True  # PostgreSQL holds the truth
CELERY_TASK_DEFAULT_QUEUE = "quick"
CELERY_WORKER_PREFETCH_MULTIPLIER = 1
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BEAT_SCHEDULER = "apps.operations.beat:Scheduler"
# How many seconds a request waits for the quick worker before it tells its client to ask again.
WORKER_PATIENCE = 2.0
# How often each periodic task runs. Health turns red when one has missed two turns.
HOUSEKEEPING_SECONDS = {
    "apps.jobs.tasks.recover_jobs": JOB_TIMEOUT // 12,
    "apps.operations.tasks.sweep_storage": 10 * JOB_TIMEOUT,
    "apps.operations.tasks.clear_sessions": 86_400,
    "apps.operations.tasks.lift_future_lockouts": 600,
    "apps.jobs.tasks.prune_jobs": 3600,
    "apps.privacy.tasks.finish_erasures": 600,
    "apps.campaigns.tasks.measure_campaigns": 3600,
    "apps.datasets.tasks.tidy_datasets": 600,
    "apps.training.tasks.load_live_models": 5,
    "apps.schedules.tasks.start_due_runs": 5,
    "apps.schedules.tasks.correct_next_runs": 60,
    "apps.outbox.tasks.deliver_mail": 3,
    "apps.outbox.tasks.prune_mail": 86_400,
}
CELERY_BEAT_SCHEDULE = {
    task: {"task": task, "schedule": seconds, "enabled": True, "options": {"expire_seconds": seconds}}
    for task, seconds in HOUSEKEEPING_SECONDS.items()
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"plain": {"format": "{asctime} {levelname} [{context}] {name} {message}", "style": "{"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "plain", "filters": ["context"]}},
    "filters": {"context": {"()": "locpromo.logs.ContextFilter"}},
    "root": {"handlers": ["console"], "level": "WARNING"},
    "loggers": {"django": {"handlers": [], "level": "WARNING"}, "gensim": {"level": "ERROR"}},
}
