# FLOCKTRACK_API_KEYS=me:$(openssl rand -hex 24) docker compose -f docker/compose.yaml up --build
name: flocktrack

services:
  proxy:
    image: haproxy:3.2-alpine
    ports:
      - "${FLOCKTRACK_PUBLISH:-127.0.0.1:8000}:8000"
    volumes:
      - ./haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    networks: [front]
    depends_on:
      replica:
        condition: service_healthy
    restart: unless-stopped

  replica:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment:
      FLOCKTRACK_API_KEYS: "${FLOCKTRACK_API_KEYS:?set it to owner:secret, with a secret of 16 characters or more}"
      FLOCKTRACK_ALLOWED_HOSTS: "${FLOCKTRACK_ALLOWED_HOSTS:-}"
      FLOCKTRACK_ALLOWED_ORIGINS: "${FLOCKTRACK_ALLOWED_ORIGINS:-}"
      FLOCKTRACK_STORE: redis://store:6379
      FLOCKTRACK_VIDEO_FOLDER: /data/videos
    volumes:
      - videos:/data
    deploy:
      replicas: ${FLOCKTRACK_REPLICAS:-2}
    networks: [front, back]
    depends_on:
      store:
        condition: service_healthy
    cap_drop: [ALL]
    stop_grace_period: 30s
    restart: unless-stopped

  store:
    image: valkey/valkey:8-alpine
    command: >-
      valkey-server --appendonly yes --appendfsync always
      --maxmemory ${FLOCKTRACK_STORE_MEMORY:-4gb} --maxmemory-policy noeviction
    volumes:
      - sessions:/data
    networks: [back]
    healthcheck:
      test: ["CMD-SHELL", "valkey-cli ping | grep -q PONG"]
      interval: 2s
      start_period: 5m
    restart: unless-stopped

networks:
  front:
  back:
    internal: true

volumes:
  sessions:
  videos:
