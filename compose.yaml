# A farm on one machine: NATS, a server and two workers. docs/farm.md explains it.
#
#   openssl rand -hex 24 > token
#   echo "$(openssl rand -hex 24) name=workers access=worker" | tee worker-token >> token
#   NATS_PASSWORD=$(openssl rand -hex 24) docker compose up
x-beambake: &beambake
  image: beambake
  restart: unless-stopped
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
    secrets: [token]
    ports: ["127.0.0.1:8470:8470"]
    volumes: [data:/data]

  worker:
    <<: *beambake
    pull_policy: never # it is the image that is built for the server
    command: [worker, --server, "http://server:8470"]
    environment: *farm
    secrets: [{source: worker-token, target: token}]
    healthcheck: {disable: true} # the image's is the server's
    deploy: {replicas: 2}

# Compose mounts these as they are, so the image's user, 8470, must be able to read them.
secrets:
  token: {file: ./token}
  worker-token: {file: ./worker-token}

volumes:
  data:
  queue:
