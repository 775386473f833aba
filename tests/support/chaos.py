"""Runs documents through the services while they, the broker and the model fail. Seeded."""

import random
import signal
import time
from collections import Counter
from dataclasses import dataclass

from tests.support.fleet import SERVICES, Client, Fleet, graph_of
from tests.support.scripted_model import Reply, ScriptedModel, capitalised_names
from tests.support.servers import Nats, wait_until

SLOTS = 4


@dataclass
class Result:
    statuses: Counter
    graph: dict
    requests: int
    failed_calls: int
    paid_twice: int
    # Requests that were paid twice although no kill found them in flight.
    paid_twice_needlessly: int
    kills_during_work: int
    seconds: float


def run(folder, documents, *, kills=0, failure_rate=0.0, delay=0.0, seed=0, **settings):
    """Each service is killed `kills` times, and the broker once if that is above 0."""
    chance, dice = random.Random(seed), random.Random(seed + 1)
    answered, failed, kill_times = [], [], []

    def answer(call):
        if dice.random() < failure_rate:
            failed.append(call)
            return Reply(status=dice.choice([429, 500]), json={"error": {"message": "scripted failure"}})
        answered.append((call.prompt, time.monotonic()))
        return Reply([capitalised_names(call)], delay=delay)

    victims = [*SERVICES * kills, *(["broker"] if kills else [])]
    chance.shuffle(victims)
    settings = {"llm_concurrency": SLOTS} | settings
    with (
        ScriptedModel(answer) as model,
        Nats(folder / "nats") as nats,
        Fleet(folder, {"nats_url": nats.url, **model.settings, **settings}, apart=victims) as fleet,
        Client(nats.url) as client,
    ):
        started, sequences, during_work = time.monotonic(), [], 0
        waiting = list(documents.items())
        for turn, victim in enumerate([*victims, None]):
            # Documents keep arriving, so that every kill finds work under way.
            calls = len(answered)
            for _ in range(-(-len(waiting) // max(1, len(victims) - turn))):
                sequences.append(client.publish(*waiting.pop(0)))
            if victim is None:
                break
            wait_until(lambda calls=calls: len(answered) > calls or not client.stored("KV_kg_runs"), timeout=120)
            time.sleep(chance.uniform(0, 2 * delay))
            during_work += client.stored("KV_kg_runs") + client.stored("KG_INGEST") > 0
            kill_times.append(time.monotonic())
            if victim == "broker":
                nats.kill()
                nats.start()
                wait_until(lambda: client.connection.is_connected)
            else:
                fleet.running(victim)[0].end(signal.SIGKILL)
                fleet.start(victim)
        statuses = Counter(client.outcome(sequence, timeout=300)["status"] for sequence in sequences)
        seconds = time.monotonic() - started
        graph = graph_of(fleet.export())

    last_paid, twice, needless = {}, 0, 0
    for prompt, at in answered:
        if prompt in last_paid:
            twice += 1
            # In flight: from the request until its answer is saved, with some room for a busy machine.
            needless += not any(-1 < kill - last_paid[prompt] < delay + 1 for kill in kill_times)
        last_paid[prompt] = at
    return Result(statuses, graph, len(last_paid), len(failed), twice, needless, during_work, seconds)
