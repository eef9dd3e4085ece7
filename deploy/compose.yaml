# Untested: the project's machines have no container engine. Put nginx.conf's proxy in front of it.
#   POSTGRES_PASSWORD=LETTERS_AND_DIGITS WORKUP_URL=https://workup.example.org docker compose up
name: workup
services:
  workup:
    build:
      context: ..
      dockerfile: Containerfile
    environment:
      WORKUP_URL: ${WORKUP_URL:?Give the site's public address}
      DATABASE_URL: postgresql://workup:${POSTGRES_PASSWORD}@database/workup
      CELERY_BROKER_URL: redis://queue/0
      # Left empty, files stay in the data volume.
      WORKUP_STORAGE_URL: ${WORKUP_STORAGE_URL:-}
      WORKUP_WEB_PROCESSES: "4"
      WORKUP_WORKERS: "2"
      WORKUP_LOG_LEVEL: info
    ports: ["127.0.0.1:8000:8000"]
    volumes: [data:/data]
    depends_on:
      database: { condition: service_healthy }
      queue: { condition: service_started }
    restart: unless-stopped
  database:
    image: postgres:15
    environment:
      POSTGRES_USER: workup
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a password}
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, workup]
      interval: 5s
    restart: unless-stopped
  queue:
    image: redis:7.2
    # It only wakes the workers. The jobs themselves are in the database.
    command: [redis-server, --save, ""]
    restart: unless-stopped
volumes:
  data:
  database:
