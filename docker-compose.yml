# Two API replicas behind one port, a worker, PostgreSQL and Redis. See docs/operations.md.
name: nextact

x-nextact: &nextact
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  # Any other NEXTACT_* setting in .env reaches every process.
  env_file:
    - path: .env
      required: false
  environment:
    NEXTACT_HOST: 0.0.0.0
    NEXTACT_PORT: "8000"
    NEXTACT_DATA_DIR: /data
    NEXTACT_DATABASE_URL: postgresql://nextact@postgres:5432/nextact
    # Kept out of the URL, where it would have to be escaped.
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it to a long random string}
    NEXTACT_REDIS_URL: redis://redis:6379
    NEXTACT_API_KEY: ${NEXTACT_API_KEY:?set it to a long random string, for your bot}
    NEXTACT_ADMIN_KEY: ${NEXTACT_ADMIN_KEY:?set it to another long random string}
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started

services:
  proxy:
    image: nginxinc/nginx-unprivileged:1.28-alpine
    restart: unless-stopped
    ports:
      - ${PROXY_ADDRESS:-127.0.0.1:8000}:8080
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/conf.d/default.conf:ro
    depends_on:
      api-1:
        condition: service_healthy
      api-2:
        condition: service_healthy
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/readyz"]
      interval: 10s

  # Named one by one, so that they can be upgraded in turn and scraped apart.
  # Their health check is the image's own.
  api-1: &api
    <<: *nextact
    command: [serve, --no-worker]
  api-2: *api

  worker:
    <<: *nextact
    command: [worker]
    # For backups, which outlive the container here.
    volumes:
      - files:/data
    healthcheck:
      test: [CMD, nextact, worker, --check]
      interval: 30s
      timeout: 20s
      start_period: 60s

  postgres:
    image: postgres:17
    restart: unless-stopped
    shm_size: 256mb
    environment:
      POSTGRES_USER: nextact
      POSTGRES_DB: nextact
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it to a long random string}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that sets up a new volume listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, nextact]
      interval: 3s
      start_period: 60s

  # It carries wake-ups and no data, so it saves nothing.
  redis:
    image: redis:7-alpine
    restart: unless-stopped
    command: [redis-server, --save, ""]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 10s

volumes:
  files:
  postgres:
