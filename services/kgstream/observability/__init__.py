"""What operators see: logs, metrics, probes and traces."""
