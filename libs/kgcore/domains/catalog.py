"""Loads domains: the built-in files, a folder of drop-ins, one file, or contents sent with a document."""

import json
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from pathlib import Path

import msgspec

from kgcore.domains.conversion import domain_of, tuning_of
from kgcore.domains.detection import Detector
from kgcore.domains.presets import Tuning
from kgcore.domains.schema import DomainFile, as_name, bad_domain, validate
from kgcore.errors import Problem, Rejected
from kgcore.model.domain import Domain
from kgcore.text.folding import fold

SUFFIX = ".jsonld"
ONTOLOGY_SUFFIXES = (".ttl", ".owl", ".rdfs")
_MAX_FILE_BYTES = 512 * 1024
_MAX_ONTOLOGY_BYTES = 4 * 1024 * 1024
_INLINE = "The domain sent with the document"


class LoadedDomain(msgspec.Struct, frozen=True):
    domain: Domain
    tuning: Tuning
    detector: Detector
    built_in: bool


class Catalog:
    """The built-in domains and the drop-ins, by folded name. A broken drop-in hides the built-in of its name too."""

    def __init__(self, drop_ins: Iterable[Path]) -> None:
        entries, paths = dict(_built_ins()), dict[str, Path]()
        self.broken: dict[str, Problem] = {}
        # Detection could choose another domain once one of these files is mended.
        self.broken_for_detection: list[Problem] = []
        for path in drop_ins:
            name, detectable = fold(path.stem), path.suffix.lower() == SUFFIX
            try:
                contents = _contents(path)
                if isinstance(contents, dict):
                    stated = contents.get("name")
                    name, detectable = fold(stated) if isinstance(stated, str) else name, "detection" in contents
                file = _domain_file(contents, str(path))
                if paths.setdefault(name, path) != path:
                    raise bad_domain(str(path), f"name: {file.name!r} is also the name in {paths[name]}")
                entries[name] = _entry(file)
            except Rejected as error:
                self.broken[name] = error.problem
                if detectable or name in _built_ins():
                    self.broken_for_detection.append(error.problem)
        self.entries = {name: entry for name, entry in entries.items() if name not in self.broken}
        self.names = sorted(entry.domain.name for entry in self.entries.values())

    def named(self, name: str) -> LoadedDomain:
        if entry := self.entries.get(fold(name)):
            return entry
        if problem := self.broken.get(fold(name)):
            raise Rejected.of(problem)
        known = ", ".join(self.names)
        unloaded = "".join(f" Not loaded: {problem.message}" for problem in self.broken.values())
        raise Rejected("unknown_domain", f"Unknown domain {name[:100]!r}. Known domains: {known}.{unloaded}")


def _entry(file: DomainFile, *, built_in: bool = False) -> LoadedDomain:
    return LoadedDomain(domain_of(file), tuning_of(file), Detector(file.name, file.detection), built_in)


def _contents(path: Path) -> object:
    is_ontology = path.suffix.lower() in ONTOLOGY_SUFFIXES
    try:
        with path.open("rb") as stream:
            data = stream.read(_MAX_ONTOLOGY_BYTES + 1)
    except OSError as error:
        raise bad_domain(str(path), f"cannot be read: {error.strerror}") from None
    if is_ontology:
        return {"name": as_name(path.stem), "turtle": _text(data, str(path), _MAX_ONTOLOGY_BYTES)}
    return _json(data, str(path))


def _text(data: bytes, origin: str, limit: int) -> str:
    if len(data) > limit:
        size = f"{limit >> 20} MiB" if limit >> 20 else f"{limit >> 10} KiB"
        raise bad_domain(origin, f"larger than the limit of {size}")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise bad_domain(origin, f"line {line}: not UTF-8 text; save it as UTF-8") from None


def _json(data: bytes, origin: str) -> object:
    try:
        return json.loads(_text(data, origin, _MAX_FILE_BYTES))
    except RecursionError:
        raise bad_domain(origin, "nested too deeply") from None
    except ValueError as error:
        raise bad_domain(origin, f"not valid JSON: {error}") from None


def _domain_file(contents: object, origin: str) -> DomainFile:
    """The key `turtle` holds an ontology. The other keys replace those that it gives."""
    if isinstance(contents, dict) and isinstance(turtle := contents.get("turtle"), str):
        # rdflib is slow to import, and few runs need it.
        from kgcore.domains.ontology import ontology_contents

        try:
            contents = ontology_contents(turtle, origin) | contents
        except ValueError as error:
            raise bad_domain(origin, str(error)) from None
    return validate(contents, origin)


def read_domain_file(path: Path) -> DomainFile:
    return _domain_file(_contents(path), str(path))


@cache
def _built_ins() -> dict[str, LoadedDomain]:
    paths = sorted(Path(__file__).with_name("builtin").glob(f"*{SUFFIX}"))
    return {path.stem: _entry(read_domain_file(path), built_in=True) for path in paths}


def inline_entry(contents: Mapping[str, object]) -> LoadedDomain:
    try:
        data = msgspec.json.encode(contents)
    except (TypeError, ValueError, RecursionError) as error:
        raise bad_domain(_INLINE, f"not JSON: {error}") from None
    return _inline_entry(data)


@lru_cache(maxsize=32)
def _inline_entry(data: bytes) -> LoadedDomain:
    return _entry(_domain_file(_json(data, _INLINE), _INLINE))
