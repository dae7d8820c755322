# A farm on one machine: NATS, a server and two workers. docs/farm.md explains it.
#
#   openssl rand -hex 24 > token
#   NATS_PASSWORD=$(openssl rand -hex 24) docker compose up
x-beambake: &beambake
  image: beambake
  restart: unless-stopped
  secrets: [token]
  depends_on: [nats]

x-farm: &farm
  BEAMBAKED_NATS: nats://beambake:${NATS_PASSWORD:?}@nats:4222
  BEAMBAKED_TOKEN_FILE: /run/secrets/token

services:
  nats:
    image: nats:2.10
    command: [--jetstream, --store_dir, /data, --user, beambake, --pass, "${NATS_PASSWORD:?}"]
    restart: unless-stopped
    volumes: [queue:/data]

  server:
    <<: *beambake
    build: .
    pull_policy: build
    environment: *farm
    ports: ["127.0.0.1:8470:8470"]
    volumes: [data:/data]

  worker:
    <<: *beambake
    pull_policy: never # it is the image that is built for the server
    command: [worker, --server, "http://server:8470"]
    environment: *farm
    healthcheck: {disable: true} # the image's is the server's
    deploy: {replicas: 2}

secrets:
  token: {file: ./token}

volumes:
  data:
  queue:
