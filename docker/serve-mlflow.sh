#!/bin/sh
# The MLflow server on PostgreSQL. The driver reads PGPASSWORD, so no URI holds the password.
set -eu
: "${PGPASSWORD:?must be set}"
port="${SERVER_PORT:-5000}"
export MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI=""
export MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false
# Under any other host name, /health answers while the API refuses with 403.
export MLFLOW_SERVER_ALLOWED_HOSTS="mlflow:$port,localhost:*,127.0.0.1:*,${DASHBOARD_HOST:-localhost}:$port"
# The dashboard's own searches are refused too, unless the browser's origin is local or listed.
export MLFLOW_SERVER_CORS_ALLOWED_ORIGINS="http://${DASHBOARD_HOST:-localhost}:$port"
exec mlflow server \
    --backend-store-uri "postgresql+psycopg://mlflow@${DATABASE_ADDRESS:?must be set}/mlflow" \
    --artifacts-destination "${ARTIFACTS:-/artifacts}" \
    --host "${SERVER_HOST:-127.0.0.1}" --port "$port" --workers "${SERVER_WORKERS:-2}"
