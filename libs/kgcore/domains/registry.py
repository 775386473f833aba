"""The domains that a process knows, and the choice of one, with its rules, for a document."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from kgcore.domains.catalog import ONTOLOGY_SUFFIXES, SUFFIX, Catalog, inline_entry, read_domain_file
from kgcore.domains.detection import Detection, Sample
from kgcore.domains.presets import resolve_rules
from kgcore.domains.schema import bad_domain
from kgcore.errors import Problem, Rejected
from kgcore.model.domain import Domain, Rules
from kgcore.model.run import Options

FALLBACK = "generic"
_SUFFIXES = (SUFFIX, *ONTOLOGY_SUFFIXES)
# Two built-in domains that score this close mean a mixed text, which neither one's types would cover.
_MIXED_MARGIN = 0.05


class DomainChoice(msgspec.Struct, frozen=True):
    domain: Domain
    confidence: float
    rules: Rules


class DomainRegistry:
    """The built-in domains and the drop-ins in `folder`, which are read again when one changes.

    A broken drop-in fails the documents that name it, and those whose detection it could have changed.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._loaded: tuple[object, Catalog] | None = None

    def names(self) -> list[str]:
        return list(self._catalog().names)

    def problems(self) -> list[Problem]:
        """Says what is wrong with each drop-in file that `names` leaves out."""
        return list(self._catalog().broken.values())

    def get(self, name: str) -> Domain:
        return self._catalog().named(name).domain

    def choose(
        self,
        options: Options,
        text: str,
        *,
        filename: str | None = None,
        metadata: Mapping[str, object] | None = None,
        default_preset: str = "balanced",
    ) -> DomainChoice:
        confidence = 1.0
        if isinstance(options.domain, dict):
            entry = inline_entry(options.domain)
        elif options.domain is not None:
            entry = self._catalog().named(options.domain)
        else:
            catalog = self._catalog()
            best = _ranked(catalog, Sample(text, filename, metadata))[0]
            entry, confidence = catalog.named(best.domain), best.confidence
        tuning = entry.tuning.opened() if options.domain is None and entry.built_in else entry.tuning
        return DomainChoice(entry.domain, confidence, resolve_rules(default_preset, tuning, options.filtering))

    def explain(
        self, text: str, *, filename: str | None = None, metadata: Mapping[str, object] | None = None
    ) -> list[Detection]:
        """Returns every domain's score, starting with the domain that `choose` would detect."""
        return _ranked(self._catalog(), Sample(text, filename, metadata))

    def _catalog(self) -> Catalog:
        files = _drop_ins(self._folder) if self._folder else {}
        if self._loaded is None or self._loaded[0] != files:
            self._loaded = files, Catalog(files)
        return self._loaded[1]


def domain_argument(value: str) -> str | dict[str, Any]:
    """Reads the file if the value is a path. A bare word is a domain's name, even if such a file exists."""
    path = Path(value)
    if path.name == value and path.suffix.lower() not in (*_SUFFIXES, ".json"):
        return value
    return read_domain_file(path).model_dump(by_alias=True, exclude_unset=True)


def _drop_ins(folder: Path) -> dict[Path, tuple[int, int]]:
    """Lists each domain file with its time and size. Hidden files belong to editors and file systems."""
    folder = folder.expanduser()
    if not folder.exists():
        return {}
    try:
        paths = [
            path for path in folder.iterdir() if path.suffix.lower() in _SUFFIXES and not path.name.startswith(".")
        ]
        return {path: ((status := path.stat()).st_mtime_ns, status.st_size) for path in sorted(paths)}
    except OSError as error:
        raise bad_domain(f"{error.filename} (KGSTREAM_DOMAINS_DIR)", f"cannot be read: {error.strerror}") from None


def _ranked(catalog: Catalog, sample: Sample) -> list[Detection]:
    for problem in catalog.broken_for_detection:
        advice = "No domain is detected until the file is mended or removed; a document can still name one."
        raise Rejected(problem.code, f"{problem.message.rstrip('.')}. {advice}")
    scores = [entry.detector.score(sample) for name, entry in catalog.entries.items() if name != FALLBACK]
    scores.sort(key=lambda score: (-score.confidence, score.domain))
    matches = [score for score in scores if score.matched]
    leaders = [score for score in matches if matches[0].confidence - score.confidence < _MIXED_MARGIN]
    users_own = [score for score in leaders if not catalog.named(score.domain).built_in]
    fallback = Detection(domain=catalog.named(FALLBACK).domain.name, confidence=0.0, threshold=0.0)
    if users_own or len(leaders) == 1:
        winner = (users_own or leaders)[0]
        return [replace(winner, chosen=True), *(score for score in scores if score is not winner), fallback]
    mixed = f"the text fits {' and '.join(score.domain for score in leaders)} about equally"
    reason = mixed if leaders else "no other domain reaches its threshold"
    confidence = round(1 - max((score.confidence for score in scores), default=0.0), 3)
    return [replace(fallback, confidence=confidence, reasons=(reason,), chosen=True), *scores]
