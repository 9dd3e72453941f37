# More workers:   docker compose up --scale worker=4
# The API key:    set MRGL_API_KEY, or read the generated one with docker compose exec api cat /data/api-key
name: mrgl

x-mrgl: &mrgl
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  volumes: ["data:/data"]
  depends_on:
    redis: { condition: service_healthy }

services:
  api:
    <<: *mrgl
    command: ["mrgl", "serve", "--host", "0.0.0.0", "--workers", "0"]
    environment:
      MRGL_REDIS_URL: redis://redis:6379
      MRGL_API_KEY: ${MRGL_API_KEY:-}
      MRGL_CORS_ORIGINS: ${MRGL_CORS_ORIGINS:-}
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/health/ready')"]
      interval: 10s
      start_period: 30s

  worker:
    <<: *mrgl
    command: ["mrgl", "worker", "--workers", "1"]
    environment:
      MRGL_REDIS_URL: redis://redis:6379
    healthcheck:
      test: ["CMD", "mrgl", "worker", "--check"]
      interval: 30s
      start_period: 30s

  redis:
    image: redis:8-alpine
    user: redis
    restart: unless-stopped
    cap_drop: [ALL]
    volumes: ["redis:/data"]
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 5s

volumes:
  data:
  redis:
