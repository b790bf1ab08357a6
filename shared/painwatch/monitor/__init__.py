"""Stays, uploads and alerts. Only `ingest` touches the store; the rest is pure."""
