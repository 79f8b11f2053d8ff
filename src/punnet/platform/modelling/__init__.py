"""The models in use: registry, snapshots, retraining, running and deploying."""
