"""Which domains are detected for real texts: `python -m tests.benchmarks.detection PATH...`.

A JSON Lines file gives each line's `text`; any other file is one text, and its chapters too if it has some. The
keywords were tuned on the items at even positions, so sets are reported on those at odd positions.
"""

import argparse
import gzip
import json
import re
import time
from collections import Counter
from pathlib import Path

from kgcore.domains.registry import DomainRegistry
from kgcore.model.run import Options
from kgcore.reading.files import read_file

CHAPTER = re.compile(r"^CHAPTER [IVXLC]+\s*$", re.MULTILINE)


def sets_in(path):
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    if path.suffix == ".jsonl":
        yield "documents", [json.loads(line)["text"] for line in data.splitlines()][1::2]
        return
    text = read_file(data, path.name.removesuffix(".gz"), max_bytes=100 << 20).text
    yield "whole", [text]
    if chapters := CHAPTER.split(text)[1:][1::2]:
        yield "chapters", chapters


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", nargs="+", type=Path)
    registry = DomainRegistry(None)
    registry.explain("Loading is left out of the times.")
    for path in parser.parse_args().paths:
        for label, texts in sets_in(path):
            started = time.process_time()
            names = Counter(registry.choose(Options(), text).domain.name for text in texts)
            milliseconds = (time.process_time() - started) * 1000 / len(texts)
            shares = ", ".join(f"{name} {count}" for name, count in names.most_common())
            print(f"{path.parent.name}/{path.name}, {label}: {shares} ({milliseconds:.1f} ms of CPU each)")


if __name__ == "__main__":
    main()
