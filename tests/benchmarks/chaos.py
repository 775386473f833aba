"""Kills and freezes of every process, under documents, removals, purges and edits. The model is scripted.

Each seed must end with the calm graph, every change published in order, and a mirror that equals the export.
"""

import argparse
import math
import shutil
import sys
import tempfile
import time
from contextlib import nullcontext
from dataclasses import fields
from pathlib import Path

from tests.support import chaos
from tests.support.servers import Neo4j


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--faults", type=int, default=100, help="for each seed")
    parser.add_argument("--neo4j", type=int, metavar="KILLS", help="use Neo4j, and kill it so often for each seed")
    parser.add_argument("--seconds", type=float, default=math.inf, help="make no more faults after this long")
    given = parser.parse_args()
    options = {"neo4j_kills": given.neo4j or 0, "deadline": time.monotonic() + given.seconds}
    folder, total = Path(tempfile.mkdtemp(prefix="chaos-")), chaos.Result()
    with nullcontext() if given.neo4j is None else Neo4j(folder / "neo4j") as neo4j:
        for seed in range(given.seed, given.seed + given.seeds):
            result = chaos.run(folder / str(seed), given.faults, seed=seed, neo4j=neo4j, **options)
            print(f"seed {seed}: {result.faults.total()} faults, violations: {result.violations or 'none'}", flush=True)
            for field in fields(total):
                setattr(total, field.name, getattr(total, field.name) + getattr(result, field.name))
    print(f"{total.faults.total()} faults, {total.faults_during_work} with documents under way:")
    print(", ".join(f"{fault} {count}" for fault, count in sorted(total.faults.items())))
    print(f"requests: {dict(total.requests)}; edits and undos: {total.edits}; changes: {total.changes}")
    print(f"runs ended as: {dict(total.endings)}")
    print(f"failed calls: {total.failed_calls}; answers: {total.paid}; paid for again: {total.paid_twice}")
    if total.violations:
        sys.exit(f"{len(total.violations)} violations. The logs and stores are in {folder}.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
