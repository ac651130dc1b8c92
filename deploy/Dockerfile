# One image for Ray's nodes, the governor and MLflow. From the checkout's root:
#   docker build -f deploy/Dockerfile -t objective-governor --build-arg PACKAGES="xgboost" .
FROM python:3.11-slim-bookworm

# The health checks, KubeRay's too, use wget.
RUN apt-get update \
    && apt-get install -y --no-install-recommends wget \
    && rm -rf /var/lib/apt/lists/*

# The libraries that your steps import, separated by spaces.
ARG PACKAGES=""
RUN --mount=type=bind,target=/src,rw \
    pip install --no-cache-dir "/src[postgres]" "ray[default]" "mlflow[auth]" $PACKAGES \
    && install /src/deploy/ray /usr/local/bin/ray

# A head asks the cloud's metadata servers where it is, unless it finds ray_bootstrap_config.yaml in HOME.
ARG USER_ID=1000
RUN useradd --no-log-init --create-home --uid "$USER_ID" governor \
    && echo '{}' >/home/governor/ray_bootstrap_config.yaml \
    && install -d -o governor -m 700 /srv/governor /srv/mlflow

# With usage reports off, a head still sends one that says so. It goes to a closed port here.
ENV HOME=/home/governor \
    GOVERNOR_HOME=/srv/governor/home \
    RAY_AUTH_MODE=token \
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9/ \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_MODEL_CATALOG_URI=""

USER $USER_ID
WORKDIR /home/governor
CMD ["governor", "--help"]
