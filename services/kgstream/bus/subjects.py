"""The names of subjects, streams and buckets. A checked workspace name is the only user input in any of them."""

from typing import Literal, NamedTuple, get_args

from kgcore.model.notes import Step

# Each step of the pipeline runs as a service of the same name.
Service = Step
SERVICES: tuple[Service, ...] = get_args(Service)

INGEST = "kg.ingest"
CONTROL = "kg.control"
ERASURE = "kg.work.erasure"

# Submissions and removals share a stream, so that its sequence says which came later.
INGEST_STREAM = "KG_INGEST"
WORK_STREAM = "KG_WORK"
EVENTS_STREAM = "KG_EVENTS"

BODIES = "kg_bodies"
RUNS = "kg_runs"
SCRATCH = "kg_scratch"
ANSWERS = "kg_answers"
RECENT = "kg_recent"
LIVE = "kg_live"
CURSORS = "kg_cursors"


class Queue(NamedTuple):
    """A durable consumer, shared by all replicas of its service."""

    name: str
    service: Service
    stream: str
    subject: str
    # A job is given up once this many workers in a row have died while they had it in hand.
    crashes: int = 3


def work_subject(service: Service) -> str:
    return f"kg.work.{service}"


def event_subject(kind: Literal["progress", "done", "failed", "removed", "changed", "*"], workspace: str) -> str:
    return f"kg.events.{kind}.{workspace}"


def stream_of(subject: str) -> str:
    return {"work": WORK_STREAM, "events": EVENTS_STREAM}.get(subject.split(".")[1], INGEST_STREAM)


QUEUES = {
    queue.name: queue
    for queue in (
        Queue("splitter", "splitter", INGEST_STREAM, INGEST),
        *(Queue(service, service, WORK_STREAM, work_subject(service)) for service in SERVICES[1:]),
        Queue("control", "finalizer", INGEST_STREAM, CONTROL),
        # An erasure is long in hand, so it is often there by chance, and giving it up leaves the text behind.
        Queue("erasure", "finalizer", WORK_STREAM, ERASURE, crashes=30),
    )
}
