# GENET on one machine. See docs/deployment.md.
name: genet

x-confined: &confined
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

x-trainer: &trainer
  <<: *confined
  build: { context: ., dockerfile: docker/Dockerfile, target: train }
  init: true
  environment:
    GENET_REDIS: redis://redis:6379
    TMPDIR: /cache
  volumes:
    - ${GENET_DATA:-no-data}:/data:ro
    - models:/models
    - trainer-cache:/cache
  networks: [state]

x-server-image: &server-image
  context: .
  dockerfile: docker/Dockerfile
  target: serve

services:
  key:
    <<: *confined
    build: *server-image
    command:
      - sh
      - -c
      - >-
        umask 027; test -s /keys/api_key ||
        python -c "import secrets; print(secrets.token_urlsafe(32))" > /keys/api_key
    healthcheck:
      disable: true
    volumes: ["keys:/keys"]
    network_mode: none

  redis:
    <<: *confined
    image: redis:7.2-alpine
    user: redis
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory
      - ${GENET_REDIS_MEMORY:-1gb}
      - --maxmemory-policy
      - noeviction
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 2m
    volumes: ["redis:/data"]
    networks: [state]
    restart: unless-stopped

  trainer:
    <<: *trainer
    command: [train, first]
    depends_on:
      redis: { condition: service_healthy }

  retrainer:
    <<: *trainer
    command: [train, every, "${GENET_RETRAIN_SECONDS:-86400}"]
    depends_on:
      trainer: { condition: service_completed_successfully }
    restart: unless-stopped

  service:
    <<: *confined
    build: *server-image
    command: [genet, serve]
    environment:
      GENET_REDIS: redis://redis:6379
      GENET_API_KEY_FILE: /keys/api_key
      GENET_WORKERS: ${GENET_WORKERS:-2}
    volumes: ["keys:/keys:ro", "models:/models", "service-cache:/cache"]
    tmpfs: [/tmp]
    networks: [default, state]
    ports: ["127.0.0.1:8000:8000"]
    depends_on:
      key: { condition: service_completed_successfully }
      redis: { condition: service_healthy }
      trainer: { condition: service_completed_successfully }
    stop_grace_period: 30s
    restart: unless-stopped

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.5.0
    group_add: ["10001"] # may read the key
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/ready"]
      interval: 10s
    volumes:
      - ./docker/prometheus:/etc/prometheus:ro
      - keys:/keys:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    depends_on:
      key: { condition: service_completed_successfully }
    restart: unless-stopped

  grafana:
    <<: *confined
    image: grafana/grafana:12.1.0
    environment: # a dashboard to look at, with no account and so no default password
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/genet.json
    healthcheck:
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:3000/api/health"]
      interval: 10s
    volumes:
      - ./docker/grafana/datasource.yml:/etc/grafana/provisioning/datasources/genet.yml:ro
      - ./docker/grafana/provider.yml:/etc/grafana/provisioning/dashboards/genet.yml:ro
      - ./docker/grafana/dashboard.json:/etc/grafana/dashboards/genet.json:ro
      - grafana:/var/lib/grafana
    tmpfs: [/tmp]
    ports: ["127.0.0.1:3000:3000"]
    depends_on: [prometheus]
    restart: unless-stopped

networks:
  state:
    internal: true

volumes:
  grafana:
  keys:
  models:
  no-data:
  prometheus:
  redis:
  service-cache:
  trainer-cache:
