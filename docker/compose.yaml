# See docs/scaling.md. Secrets and settings come from the file .env in this folder.
name: locpromo

x-product: &product
  image: locpromo
  pull_policy: never
  init: true
  restart: unless-stopped
  env_file: [{ path: .env, required: false }]
  environment:
    DATABASE_URL: postgres://locpromo:${POSTGRES_PASSWORD:?Put it in docker/.env}@postgis:5432/locpromo
    REDIS_URL: redis://:${REDIS_PASSWORD:?Put it in docker/.env}@redis:6379/0
    LOCPROMO_SECRET_KEY: ${LOCPROMO_SECRET_KEY:?Put it in docker/.env}
  volumes: [home:/data]
  depends_on:
    migrate: { condition: service_completed_successfully }
    redis: { condition: service_healthy }

x-background: &background
  <<: *product
  healthcheck:
    test: [CMD-SHELL, 'find "$$LOCPROMO_HOME/run/alive.$$(hostname)" -mmin -1 | grep -q .']
    start_period: 60s

services:
  migrate:
    <<: *product
    build: { context: .., dockerfile: docker/Dockerfile }
    pull_policy: build
    command: [locpromo, migrate]
    restart: "no"
    depends_on:
      postgis: { condition: service_healthy }

  web:
    <<: *product
    command: [locpromo, serve, web]
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test:
        - CMD-SHELL
        - python -c "import urllib.request as r; r.urlopen('http://127.0.0.1:$${LOCPROMO_PORT:-8000}/healthz')"
      start_period: 60s

  quick-worker:
    <<: *background
    command: [locpromo, serve, quick-worker]

  long-worker:
    <<: *background
    command: [locpromo, serve, long-worker]

  scheduler:
    <<: *background
    command: [locpromo, serve, scheduler]

  postgis:
    image: postgis/postgis:18-3.6
    restart: unless-stopped
    shm_size: 1gb
    command:
      - postgres
      - --client_connection_check_interval=2s
      - --jit=off
      - --work_mem=32MB
      - --max_locks_per_transaction=512
      # A failed statement, its error and its details may quote people's ids.
      - --log_min_messages=log
      - --log_min_error_statement=panic
      - --log_error_verbosity=terse
    environment:
      POSTGRES_USER: locpromo
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Put it in docker/.env}
    volumes: [database:/var/lib/postgresql]
    healthcheck:
      # Over TCP, which stays closed while the image prepares a new database.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, locpromo]
      interval: 5s
      start_period: 60s

  redis:
    image: valkey/valkey:9
    restart: unless-stopped
    command: [valkey-server, --save, "", --requirepass, "${REDIS_PASSWORD:?Put it in docker/.env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?Put it in docker/.env}
    healthcheck:
      test: [CMD-SHELL, "valkey-cli ping | grep -q PONG"]
      interval: 5s

volumes:
  home:
  database:
