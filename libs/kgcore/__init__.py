"""The kgstream library: reading, extraction, filtering, resolution and storage. It knows nothing of NATS."""
