# NATS, Neo4j, Qdrant, the six services and the gateway. docs/deployment.md shows how to set the four secrets.
name: kgstream

x-settings: &settings
  KGSTREAM_NATS_URL: nats://nats:4222
  KGSTREAM_NATS_TOKEN: ${KGSTREAM_NATS_TOKEN:?see docs/deployment.md}
  KGSTREAM_NEO4J_URL: bolt://neo4j:7687
  KGSTREAM_NEO4J_PASSWORD: ${KGSTREAM_NEO4J_PASSWORD:?see docs/deployment.md}
  KGSTREAM_QDRANT_URL: http://qdrant:6333
  KGSTREAM_QDRANT_API_KEY: ${KGSTREAM_QDRANT_API_KEY:?see docs/deployment.md}
  KGSTREAM_DATA_DIR: /tmp/kgstream
  KGSTREAM_HEALTH_PORT: "9420"
  # These come from the shell or from .env. An empty variable leaves the setting at its default.
  KGSTREAM_LLM_URL: ${KGSTREAM_LLM_URL:-}
  KGSTREAM_LLM_MODEL: ${KGSTREAM_LLM_MODEL:-}
  KGSTREAM_LLM_API_KEY: ${KGSTREAM_LLM_API_KEY:-}
  KGSTREAM_LLM_HEADERS: ${KGSTREAM_LLM_HEADERS:-}
  KGSTREAM_LLM_EXTRA_BODY: ${KGSTREAM_LLM_EXTRA_BODY:-}
  KGSTREAM_LLM_CONCURRENCY: ${KGSTREAM_LLM_CONCURRENCY:-}
  KGSTREAM_LLM_MAX_TOKENS: ${KGSTREAM_LLM_MAX_TOKENS:-}
  KGSTREAM_LLM_STALL_TIMEOUT: ${KGSTREAM_LLM_STALL_TIMEOUT:-}
  KGSTREAM_LLM_CALL_TIMEOUT: ${KGSTREAM_LLM_CALL_TIMEOUT:-}
  KGSTREAM_LLM_ATTEMPTS: ${KGSTREAM_LLM_ATTEMPTS:-}
  KGSTREAM_EMBED_URL: ${KGSTREAM_EMBED_URL:-}
  KGSTREAM_EMBED_MODEL: ${KGSTREAM_EMBED_MODEL:-}
  KGSTREAM_EMBED_API_KEY: ${KGSTREAM_EMBED_API_KEY:-}
  KGSTREAM_EMBED_HEADERS: ${KGSTREAM_EMBED_HEADERS:-}
  KGSTREAM_EMBED_EXTRA_BODY: ${KGSTREAM_EMBED_EXTRA_BODY:-}
  KGSTREAM_FILTERING: ${KGSTREAM_FILTERING:-}
  KGSTREAM_MAX_FILE_MB: ${KGSTREAM_MAX_FILE_MB:-}
  KGSTREAM_NATS_QUEUE_MB: ${KGSTREAM_NATS_QUEUE_MB:-}
  KGSTREAM_NATS_STATE_MB: ${KGSTREAM_NATS_STATE_MB:-}
  KGSTREAM_OTLP_URL: ${KGSTREAM_OTLP_URL:-}

x-checks: &checks
  interval: 10s
  timeout: 10s
  retries: 3
  start_period: 2m

x-service: &service
  # The gateway's entry builds this image for all the services.
  image: kgstream:local
  pull_policy: never
  environment: *settings
  volumes: [models:/cache]
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # This lets the services reach a model server on the host.
  extra_hosts: ["host.docker.internal:host-gateway"]
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  depends_on:
    nats: {condition: service_healthy}
    neo4j: {condition: service_healthy}
    qdrant: {condition: service_healthy}
  healthcheck:
    <<: *checks
    # The image has no curl. The empty proxy table keeps the request inside the container.
    test:
      - CMD
      - python
      - -c
      - &fetch "import sys, urllib.request as r; r.build_opener(r.ProxyHandler({})).open(sys.argv[1])"
      - http://127.0.0.1:9420/readyz

services:
  nats:
    image: nats:2.15.3-alpine
    command: [nats-server, --config, /etc/nats/kgstream.conf, --store_dir, /data, --http_port, "8222"]
    environment:
      # NATS parses a variable as configuration, so a bare token that starts with a digit could be read as a number.
      QUOTED_TOKEN: '"${KGSTREAM_NATS_TOKEN:?see docs/deployment.md}"'
    ports: ["127.0.0.1:4222:4222"]
    volumes:
      - nats:/data
      - ./deploy/nats.conf:/etc/nats/kgstream.conf:ro
      - ./deploy/nats-health.sh:/etc/nats/health.sh:ro
    restart: unless-stopped
    healthcheck:
      <<: *checks
      test: [CMD, sh, /etc/nats/health.sh, /data, "8222", "1"]

  neo4j:
    image: neo4j:5.26.30-community
    environment:
      NEO4J_AUTH: neo4j/${KGSTREAM_NEO4J_PASSWORD:?see docs/deployment.md}
      NEO4J_dbms_usage__report_enabled: "false"
    ports: ["127.0.0.1:7474:7474", "127.0.0.1:7687:7687"]
    volumes: [neo4j:/data]
    restart: unless-stopped
    stop_grace_period: 1m
    healthcheck:
      <<: *checks
      timeout: 30s
      test: [CMD-SHELL, 'NEO4J_PASSWORD="$${NEO4J_AUTH#*/}" cypher-shell -u neo4j "RETURN 1"']

  qdrant:
    image: qdrant/qdrant:v1.20.2
    environment:
      QDRANT__SERVICE__API_KEY: ${KGSTREAM_QDRANT_API_KEY:?see docs/deployment.md}
      QDRANT__TELEMETRY_DISABLED: "true"
    ports: ["127.0.0.1:6333:6333"]
    volumes: [qdrant:/qdrant/storage]
    restart: unless-stopped
    healthcheck:
      <<: *checks
      # The image has bash, but neither curl nor wget.
      test:
        - CMD
        - bash
        - -c
        - exec 3<>/dev/tcp/127.0.0.1/6333 && printf 'GET /readyz HTTP/1.0\r\n\r\n' >&3 && read -r _ code _ <&3 && [ "$$code" = 200 ]

  splitter: {<<: *service, command: [run, splitter]}
  pass1: {<<: *service, command: [run, pass1]}
  filter: {<<: *service, command: [run, filter]}
  pass2: {<<: *service, command: [run, pass2]}
  aggregator: {<<: *service, command: [run, aggregator]}
  finalizer: {<<: *service, command: [run, finalizer]}

  gateway:
    <<: *service
    build: {context: ., dockerfile: deploy/Dockerfile}
    pull_policy: build
    command: [serve]
    environment:
      <<: *settings
      KGSTREAM_HTTP_HOST: 0.0.0.0
      KGSTREAM_HTTP_TOKEN: ${KGSTREAM_HTTP_TOKEN:?see docs/deployment.md}
      KGSTREAM_HTTP_ALLOWED_HOSTS: gateway,${KGSTREAM_HTTP_ALLOWED_HOSTS:-}
    ports: ["127.0.0.1:8420:8420"]
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, *fetch, "http://127.0.0.1:8420/healthz"]

volumes:
  nats:
  neo4j:
  qdrant:
  models:
