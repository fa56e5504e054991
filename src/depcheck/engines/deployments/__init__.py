"""Compose files and Kubernetes manifests, read for the commands that their containers start."""
