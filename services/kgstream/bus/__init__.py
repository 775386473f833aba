"""NATS JetStream: the subjects, the state that the services share, and their one worker loop."""
