# A reading room to try Pillion in: docker compose -f deploy/compose.yaml up --build
# Only the console asks for a sign-in, and nothing has TLS, so every port is published on loopback.
# Its first account: docker compose -f deploy/compose.yaml exec console pillion user add NAME --role administrator
name: pillion

x-pillion: &pillion
  init: true
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  environment:
    PILLION_CONFIG: /etc/pillion/pillion.yaml
    PILLION_BROKER: amqp://pillion:${RABBITMQ_PASSWORD:-pillion}@rabbitmq:5672/
  volumes:
    - ./compose/pillion.yaml:/etc/pillion/pillion.yaml:ro
    - pillion:/var/lib/pillion
    - pillion-home:/home/pillion
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8112/readyz')"]
    interval: 10s
    start_period: 2m
  depends_on: [rabbitmq]

services:
  listener:
    <<: *pillion
    build: {context: .., dockerfile: deploy/Dockerfile, target: gateway}
    command: [serve, --role, listener]
    stop_grace_period: 30s

  worker:
    <<: *pillion
    build: {context: .., dockerfile: deploy/Dockerfile, target: cpu}
    command: [serve, --role, analyzer, --role, worker]
    stop_grace_period: 6m

  sender:
    <<: *pillion
    build: {context: .., dockerfile: deploy/Dockerfile, target: gateway}
    command: [serve, --role, sender]
    stop_grace_period: 2m

  console:
    <<: *pillion
    build: {context: .., dockerfile: deploy/Dockerfile, target: gateway}
    command: [serve, --role, console]
    environment: {PILLION_CONFIG: /etc/pillion/pillion.yaml} # it needs no broker
    depends_on: []
    ports: ["127.0.0.1:8112:8112"]

  rabbitmq:
    image: rabbitmq:4.2
    hostname: rabbitmq # its data is filed under this name
    restart: unless-stopped
    environment:
      RABBITMQ_DEFAULT_USER: pillion
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD:-pillion}
    volumes: [rabbitmq:/var/lib/rabbitmq]

  orthanc:
    image: jodogne/orthanc-plugins:1.12.9
    restart: unless-stopped
    command: [/etc/orthanc/orthanc.json]
    ports: ["127.0.0.1:8042:8042", "127.0.0.1:4242:4242"]
    volumes:
      - ./compose/orthanc.json:/etc/orthanc/orthanc.json:ro
      - ./compose/forward.lua:/etc/orthanc/forward.lua:ro
      - orthanc:/var/lib/orthanc/db
    depends_on:
      listener: {condition: service_healthy}

  ohif:
    build: compose/ohif
    restart: unless-stopped
    ports: ["127.0.0.1:3000:8080"]
    depends_on: [orthanc]

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./compose/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3001:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/pillion.json
    volumes:
      - ./compose/grafana-datasource.yaml:/etc/grafana/provisioning/datasources/pillion.yaml:ro
      - ./compose/grafana-dashboards.yaml:/etc/grafana/provisioning/dashboards/pillion.yaml:ro
      - ./monitoring/dashboard.json:/etc/grafana/dashboards/pillion.json:ro
    depends_on: [prometheus]

volumes:
  pillion:
  pillion-home:
  rabbitmq:
  orthanc:
  prometheus:
