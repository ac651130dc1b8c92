# Ray, MLflow with a login, and PostgreSQL on one machine. See docs/deploy.md.
name: governor

x-service: &service
  build:
    context: ..
    dockerfile: deploy/Dockerfile
    args:
      PACKAGES: ${PACKAGES:-}
      USER_ID: ${USER_ID:?set it in deploy/.env to the id of the user who owns the project}
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-ray: &ray
  <<: *service
  networks: [cluster]
  shm_size: 2gb
  healthcheck:
    test: [CMD, wget, -qO-, "http://127.0.0.1:52365/api/local_raylet_healthz"]
    interval: 10s
    start_period: 2m

x-secrets:
  - &ray-token ${RAY_AUTH_TOKEN:?set it in deploy/.env to a random secret}
  - &mlflow-password ${MLFLOW_PASSWORD:?set it in deploy/.env to a password of at least 12 characters}
  - &postgres-password ${POSTGRES_PASSWORD:?set it in deploy/.env to a random secret}

services:
  # The governor runs here. With no CPUs to offer, this node is given no training run.
  head:
    <<: *ray
    command: >-
      ray start --block --head
      --num-cpus 0 --object-store-memory 1000000000 --include-dashboard false
    environment:
      RAY_AUTH_TOKEN: *ray-token
      MLFLOW_TRACKING_USERNAME: admin
      MLFLOW_TRACKING_PASSWORD: *mlflow-password
    working_dir: /project
    volumes:
      - home:/srv/governor
      - type: bind
        source: ${PROJECT:?set it in deploy/.env to the folder that holds the policy}
        target: /project
        bind: {create_host_path: false}

  worker:
    <<: *ray
    command: >-
      ray start --block --address head:6379
      --num-cpus ${WORKER_CPUS:-1} --object-store-memory 1000000000
    environment:
      RAY_AUTH_TOKEN: *ray-token
    scale: ${WORKERS:-2}
    depends_on:
      head: {condition: service_healthy}

  mlflow:
    <<: *service
    command: >-
      mlflow server --app-name basic-auth --host 0.0.0.0 --port 5000 --workers 1
      --allowed-hosts mlflow:5000,localhost:*,127.0.0.1:*
      --backend-store-uri postgresql://mlflow@postgres/mlflow --artifacts-destination /srv/mlflow
    environment:
      PGPASSWORD: *postgres-password
      MLFLOW_AUTH_CONFIG_PATH: /etc/mlflow-login.ini
      MLFLOW_AUTH_ADMIN_PASSWORD: *mlflow-password
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${MLFLOW_SECRET_KEY:?set it in deploy/.env to a random secret}
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
    configs:
      - {source: login, target: /etc/mlflow-login.ini}
    volumes: ["artifacts:/srv/mlflow"]
    networks: [cluster, database, browser]
    ports: ["127.0.0.1:${MLFLOW_PORT:-5000}:5000"]
    healthcheck:
      test: [CMD, wget, -qO-, "http://127.0.0.1:5000/health"]
      interval: 10s
      start_period: 2m
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    image: postgres:15-bookworm
    user: postgres
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: *postgres-password
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [database]
    healthcheck:
      # By TCP, since the server that first sets up the database listens on a socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, mlflow]
      interval: 10s
      start_period: 2m

configs:
  login:
    content: |
      [mlflow]
      database_uri = postgresql://mlflow@postgres/mlflow
      admin_username = admin
      default_permission = READ
      # Otherwise every request pays for hashing the password.
      auth_cache_ttl_seconds = 60

networks:
  cluster: {internal: true}
  database: {internal: true}
  browser: {}  # a port cannot be published from an internal network

volumes:
  home:
  artifacts:
  database:
