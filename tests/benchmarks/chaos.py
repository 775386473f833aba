"""20 documents while each service is killed twice, the broker once, and 20% of calls fail. The model is scripted."""

import argparse
import tempfile
from pathlib import Path

from tests.support import chaos
from tests.support.stories import story


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    seed = parser.parse_args().seed
    documents = {f"d{number}": story(6000, seed=number) for number in range(20)}
    with tempfile.TemporaryDirectory() as folder:
        calm = chaos.run(Path(folder, "calm"), documents, delay=0.3)
        wild = chaos.run(Path(folder, "wild"), documents, kills=2, failure_rate=0.2, delay=0.3, seed=seed)
    print(f"statuses: {dict(wild.statuses)}; equal to the calm graph: {wild.graph == calm.graph}")
    print(f"kills that found work under way: {wild.kills_during_work} of 13; failed calls: {wild.failed_calls}")
    print(f"requests: {wild.requests}; paid twice: {wild.paid_twice}, of them not in flight at a kill: ", end="")
    print(wild.paid_twice_needlessly)
    print(f"seconds: {wild.seconds:.0f}, against {calm.seconds:.0f} when calm")


if __name__ == "__main__":
    main()
