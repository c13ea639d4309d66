"""A run's records: `result.json`, its journal and MLflow."""
