# One broker and two workers, for trying geosim out. Keep the secret: the volumes are useless without it.
#   export GEOSIM_SECRET=$(openssl rand -hex 32) GEOSIM_TOKEN=$(openssl rand -hex 32)
#   docker compose -f deploy/compose.yaml up --build
# Kafka is then at 127.0.0.1:9092, and the dashboard at http://127.0.0.1:6066.
name: geosim

x-settings: &settings
  GEOSIM_BROKER: kafka:9094
  GEOSIM_SECRET: ${GEOSIM_SECRET:?set it to 64 hex digits, as from openssl rand -hex 32}
  GEOSIM_TOKEN: ${GEOSIM_TOKEN:?set it to a long random word}
  GEOSIM_READ_TOKEN: ${GEOSIM_READ_TOKEN:-}

x-worker: &worker
  build: {context: .., dockerfile: deploy/Dockerfile}
  depends_on:
    kafka: {condition: service_healthy}
  restart: unless-stopped
  stop_grace_period: 60s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:9094,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:9094
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:9094"]
      interval: 10s
      timeout: 20s
      start_period: 60s

  worker-1:
    <<: *worker
    environment: {<<: *settings, GEOSIM_ADVERTISE: "worker-1:6066"}
    ports: ["127.0.0.1:6066:6066"]
    volumes: ["worker-1:/data"]

  worker-2:
    <<: *worker
    environment: {<<: *settings, GEOSIM_ADVERTISE: "worker-2:6066"}
    ports: ["127.0.0.1:6067:6066"]
    volumes: ["worker-2:/data"]

volumes:
  kafka:
  worker-1:
  worker-2:
