import json

import pytest

from kgcore.errors import Rejected
from kgcore.evaluation.gold import GoldEntity, GoldRelation, read_gold

DOCUMENT = {
    "id": "kelp",
    "text": "Mira Oss founded Kelp Ltd.\u2028Oss smiled.",
    "entities": [
        {"name": "Mira Oss", "type": "Person", "mentions": [{"text": "Mira Oss", "sentence": 0}, {"text": "Oss"}]},
        {"name": "Kelp Ltd", "aliases": ["Kelp"]},
    ],
    "relations": [{"source": 0, "target": "Kelp", "type": "founded", "evidence": [0]}],
}


def write(tmp_path, *lines, encoding="utf-8"):
    path = tmp_path / "gold.jsonl"
    texts = (line if isinstance(line, str) else json.dumps(line, ensure_ascii=False) for line in lines)
    path.write_bytes("\r\n".join(texts).encode(encoding))
    return path


def test_ends_are_names_or_positions_and_mentions_are_names(tmp_path):
    first, second = read_gold(write(tmp_path, DOCUMENT, "", {"text": "Rain.", "entities": []}, encoding="utf-8-sig"))
    assert first.entities == (GoldEntity(("Mira Oss", "Oss"), "Person"), GoldEntity(("Kelp Ltd", "Kelp")))
    assert first.relations == (GoldRelation(0, 1, "founded"),)
    assert (first.id, second.id) == ("kelp", "line-3")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{", "truncated"),
        ({"entities": []}, "text"),
        ({"text": " ", "entities": []}, "empty"),
        (DOCUMENT, "used twice"),
        (DOCUMENT | {"relations": [{"source": 0, "target": -1, "type": "x"}]}, "entity -1"),
        (DOCUMENT | {"relations": [{"source": 0, "target": "Fjord", "type": "x"}]}, "'Fjord'"),
    ],
)
def test_an_error_names_the_line_and_the_cause(tmp_path, line, cause):
    with pytest.raises(Rejected, match=f"line 2: .*{cause}"):
        read_gold(write(tmp_path, DOCUMENT, line))


def test_a_missing_empty_or_undecodable_file_is_refused(tmp_path):
    with pytest.raises(Rejected, match="Cannot read"):
        read_gold(tmp_path / "absent.jsonl")
    with pytest.raises(Rejected, match="no documents"):
        read_gold(write(tmp_path, ""))
    with pytest.raises(Rejected, match="not UTF-8"):
        read_gold(write(tmp_path, DOCUMENT, encoding="utf-16"))
