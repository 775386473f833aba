import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from kgcore.extraction.chat.accumulator import Accumulator, GroupText
from kgcore.extraction.lines.parser import AnswerParser, Dropped, Property
from kgcore.model.domain import Rules
from kgcore.model.findings import FoundEntity, FoundRelation
from tests.support.extraction import group_of

TEXT = ("Mira Oss founded Kelp Ltd.", "A|B is in Bergen.", "It rained.")
LISTED = [FoundEntity(name=name, type="Thing") for name in ("Mira Oss", "Kelp Ltd", "A|B", "Bergen")]
MIRA, KELP = "E|Mira Oss|Person|Mira|0.9|S1|A founder", "E|Kelp Ltd|Organization||0.9|S1|A firm"
CLEAN = FoundEntity(
    name="Mira Oss", type="Person", aliases=("Mira",), confidence=0.9, sentences=(0,), description="A founder"
)


def read(*deltas, listed=None, whole=True, text=TEXT):
    reader = AnswerParser(GroupText(group_of(*text)), Rules(), Accumulator(), listed)
    for delta in deltas:
        reader.feed(delta)
    reader.finish(whole=whole)
    return reader


def only(reader, kind=FoundEntity):
    return [item for item in reader.items if isinstance(item, kind)]


@pytest.mark.parametrize(
    "answer",
    [
        MIRA,
        f"```text\n{MIRA}\n```",
        f"- {MIRA}\r\n",
        f"* `{MIRA}`",
        f"1. **{MIRA}**",
        f"|{MIRA}|",
        f"E|name|type|aliases|confidence|sentence|description\n\n{MIRA}",
        "E | Mira Oss | Person | Mira | 0.9 | S1 | A founder ",
        "E|Mira Oss|Person|Mira|90%|S1|A founder",
        "E|Mira Oss|Person|Mira|high|[s1]|A founder",
        "E|**Mira Oss**|Person|[Mira]|0,9|1|A founder",
    ],
)
def test_decorated_lines_read_as_the_clean_one(answer):
    assert [replace(item, line="") for item in read(answer).items] == [CLEAN]


@pytest.mark.parametrize(
    ("line", "changes"),
    [
        ("E|Mira Oss|Person|0.9|S1|A founder", {"aliases": ()}),
        ("E|Mira Oss|Person|0.9|S1|A | founder", {"aliases": (), "description": "A | founder"}),
        ("E|Mira Oss|Person|none|0.9|S1", {"aliases": (), "description": ""}),
        ("E|Mira Oss|Person|Mira|S1|A founder", {"confidence": 0.8}),
        ("E|Mira Oss|Person|Mira|quite sure|S1|A founder", {"confidence": 0.8}),
        ("E|Mira Oss|Person|Mira|0.9|A founder", {"sentences": ()}),
        ("E|Mira Oss|Person|Mira|0.9|the first|A founder", {"sentences": ()}),
        (f"E|Mira Oss|Person|Mira|0.9|S1{', 2' * 60}, and so on|A founder", {"sentences": ()}),
        ("E|Mira Oss|Person|Mira|0.9|S99|A founder", {"sentences": (98,)}),
        ("E|Mira Oss|Person|Mira|0.9|S1-3|A founder", {"sentences": (0, 1, 2)}),
        ("E|Mira Oss|Person|Mira|0.9|S1–S2, S4|A founder", {"sentences": (0, 1, 3)}),
        ("E|Mira Oss|Person|Mira|0.9|S1,S4|A founder", {"sentences": (0, 3)}),
        ("E|Mira Oss|Person|S3|0.9|S1|A founder", {"aliases": ("S3",)}),
        ("E|Mira Oss|Person|7|0.9|S1|A founder", {"aliases": ("7",)}),
        ("E|Mira Oss|Person|Mira|Oss|0.9|S1|A founder", {"aliases": ("Mira", "Oss")}),
        ("E|A|B|Person|Mira|0.9|S1|A founder", {"name": "A|B"}),
        ("E|A\\|B|Person|Mira|0.9|S1|A founder", {"name": "A|B"}),
        ("E|Mira Oss|Person|Mira|0.9|S1|A\u2028founder\x0c!", {"description": "A\u2028founder\x0c!"}),
    ],
)
def test_fields_are_found_when_one_is_missing_or_odd(line, changes):
    assert read(line).items == [replace(CLEAN, line=line, **changes)]


@pytest.mark.parametrize("ends", ["0|1", " 0 | 1 ", "Mira Oss|kelp ltd", "0: Mira Oss|1 (Kelp Ltd)"])
def test_a_relation_finds_its_ends(ends):
    (relation,) = read(f"R|{ends}|founded|0.7|S1|She did", listed=LISTED).items
    assert replace(relation, line="") == FoundRelation(
        source=0, target=1, type="founded", confidence=0.7, sentences=(0,), description="She did", quote="She did"
    )


def test_a_last_line_without_a_newline_counts_only_in_a_whole_answer():
    assert len(only(read(f"{MIRA}\n{KELP}"))) == 2
    assert read(f"{MIRA}\n{KELP}", whole=False).items[1:] == [Dropped("cut_line", KELP)]


@pytest.mark.parametrize(
    "deltas",
    [
        [f"<think>\n{KELP}\n</think>\n{MIRA}"],
        ["<th", "ink>", f"{KELP}\n" * 50, "x" * 9000, "</thi", f"nk>{MIRA}"],
        [f"{KELP}\n{MIRA}\nWait, no.", "</think", f">\n{MIRA}"],
        [f"{MIRA}\n<think>{KELP}\n"],
    ],
)
def test_drafts_are_neither_kept_nor_a_loop(deltas):
    reader = read(*deltas)
    assert ([entity.name for entity in only(reader)], reader.loop) == (["Mira Oss"], None)


def test_a_document_about_think_tags_may_be_quoted():
    reader = read(f"{MIRA}\nE|R1|Product||0.9|S1|Ends with </think>\n", text=["R1 writes <think> and </think>."])
    assert [entity.description for entity in only(reader)] == ["A founder", "Ends with </think>"]


@pytest.mark.parametrize(
    ("before", "owners"),
    [
        ("E|Broken", {"1": "mira oss", "2": "kelp ltd"}),
        ("E||Person||0.9|S1|No name", {"1": "mira oss", "2": "kelp ltd"}),
        ("Bergen|Location||0.9|S2|No letter", {}),
        ("Here they are:", {"0": "mira oss", "1": "kelp ltd"}),
    ],
)
def test_a_property_never_lands_on_a_neighbour(before, owners):
    reader = read("\n".join([before, MIRA, KELP, *(f"P|{index}|key|{index}" for index in range(3))]))
    assert {item.value.value: item.entity[0] for item in only(reader, Property)} == owners
    assert sum(item.reason == "unknown_entity" for item in only(reader, Dropped)) == 3 - len(owners)


@pytest.mark.parametrize(
    ("answer", "listed", "pattern"),
    [
        (f"{MIRA}\n" * 10, None, "repeated_lines"),
        (f"{MIRA}\n{KELP}\n" * 6, None, "repeated_lines"),
        ("".join(f"{MIRA} {n}\n" for n in range(10)), None, "repeated_lines"),
        ("I will now list them.\n" * 10, None, "repeated_lines"),
        ("\n" * 300, None, "repeated_lines"),
        (MIRA + " and" * 2000, None, "endless_line"),
        ("".join(f"E|Thing {n}|Other||0.9|S1|x\n" for n in range(51)), None, "too_many_entities"),
        (MIRA + "".join(f"\nP|0|trait|value {n}" for n in range(5)), None, "repeated_property"),
        ("".join(f"R|0|{n}|owns|0.9|S1|x\n" for n in (4, -1, 6)), LISTED, "indices_out_of_bounds"),
        ("".join(f"R|0|{n}|owns|0.9|S3|x\n" for n in range(10)), LISTED * 3, "repeated_source_and_type"),
        ("".join(f"R|0|1|type{n}|0.9|S1|x\n" for n in range(12)), LISTED, "repeated_lines"),
        (MIRA + "".join(f"\nP|0|key{n}|value" for n in range(28)), None, "repeated_lines"),
    ],
    ids=range(12),
)
def test_each_kind_of_loop_is_seen(answer, listed, pattern):
    assert read(answer, listed=listed).loop == pattern


def test_true_lists_are_no_loop():
    members = [FoundEntity(name=f"Member {letter}", type="Person") for letter in "ABCDEFGHIJKLMNOPQRSTUVWXYZÆØÅÞ"]
    text = [f"The club has {', '.join(member.name for member in members)}."]
    listed = [FoundEntity(name="club", type="Organization"), *members]
    relations = read("".join(f"R|0|{n}|has_member|0.9|S1|x\n" for n in range(1, 31)), listed=listed, text=text)
    properties = read(MIRA, *(f"\nP|0|friend|{member.name}" for member in members), text=text)
    mentions = read(*(f"E|Bergen|Location||0.9|S{n}|x\n" for n in range(1, 31)), text=["Bergen is wet."] * 30)
    assert [(len(one.items), one.loop) for one in (relations, properties, mentions)] == [
        (30, None),
        (31, None),
        (30, None),
    ]


FRAGMENTS = st.sampled_from(
    [
        *("E|", "P|", "R|", "|", "|", "\n", "\n", "\r", "0", "1", "-1", "9" * 30, "0.9", "90%", "S1", "S2-999999", "٣"),
        *("<think>", "</think>", "</thinking>", "<", "NONE", "```", "A|B", ";", "\\", "x" * 1995),
        *("\\n", " ", "status=denied", "at=1;2", "P|k|v|S1", f"{KELP}\\n" * 100),
        *(f"{MIRA}\n", f"{KELP}\n" * 5, "P|0|k|v\n", "R|0|1|owns|0.9|S1|x\n", "R|0|9|owns|0.9|S1|x\n"),
    ]
)


@settings(max_examples=300)
@given(
    pieces=st.lists(FRAGMENTS | st.text(max_size=3), max_size=40),
    size=st.integers(1, 40),
    listed=st.sampled_from([None, LISTED]),
    whole=st.booleans(),
    text=st.sampled_from([TEXT, ("Mira Oss wrote </think>.",)]),
)
def test_any_answer_reads_the_same_however_it_is_cut(pieces, size, **options):
    answer = "".join(pieces)
    cuttings = ([answer], pieces, [answer[start : start + size] for start in range(0, len(answer), size)])
    first, *others = ((one.items, one.loop, one.answered) for one in (read(*cut, **options) for cut in cuttings))
    assert others == [first, first]


NAMED = [
    FoundEntity(name="Mira Oss", type="Person", aliases=("The Keeper",)),
    FoundEntity(name="Kelp Ltd", type="Organization"),
    FoundEntity(name="Tide", type="Work", description="An album"),
    FoundEntity(name="Tide", type="Work", description="A single from the album"),
    *(FoundEntity(name=name, type="Work") for name in ("1", "2", "1980", "Kelp|Tide")),
]


@pytest.mark.parametrize(
    ("ends", "expected"),
    [
        ("Mira Oss|Kelp Ltd", (0, 1)),
        ("mira oss|Kelp Ltd (Organization)", (0, 1)),
        ("The Keeper|Kelp", (0, 1)),
        ("Mira Oss Person|Kelp Ltd", (0, 1)),
        ("Mira Oss|3", (0, 3)),
        ("Mira Oss|Tide (single)", (0, 3)),
        ("Tide (single)|Tide", (3, 2)),
        ("Mira Oss|1", (0, 4)),
        ("0|1", (0, 1)),
        ("1|2", (4, 5)),
        ("2|1980", (5, 6)),
        ("Kelp|Tide|Mira Oss", (7, 0)),
    ],
)
def test_an_end_is_given_by_name_or_by_number(ends, expected):
    [relation] = read(f"R|{ends}|made|S1|founded", listed=NAMED).items
    assert (relation.source, relation.target) == expected


@pytest.mark.parametrize("order", ["{target}|{kind}", "{kind}|{target}"])
@pytest.mark.parametrize(
    ("kind", "target", "expected"),
    [
        ("founded", "Kelp Ltd", 1),
        ("Works For", "Kelp", 1),
        ("创办", "Kelp Ltd", 1),
        ("founded", "kelp ltd", 1),
        ("founded", "3", 3),
        ("born_on", "1980", 6),
        ("sang", "Is It True?", 8),
        ("father", "father brown", 9),
        ("treats", "pain", 10),
        ("pain", "Kelp Ltd", 1),
        ("father", "Atlantis", None),
        ("visited", "atlantis", None),
    ],
)
def test_the_type_may_stand_before_or_after_the_target(order, kind, target, expected):
    listed = [*NAMED, *(FoundEntity(name=name, type="Other") for name in ("Is It True?", "Father Brown", "pain"))]
    reader = read(f"R|Mira Oss|{order.format(kind=kind, target=target)}|S1|founded|status=denied", listed=listed)
    found = [(one.source, one.type, one.target, one.qualifiers.status) for one in only(reader, FoundRelation)]
    assert found == ([(0, kind, expected, "denied")] if expected else [])


@pytest.mark.parametrize("line", ["R|0|1|90|S1", "R|Mira Oss|Kelp Ltd|0.9|S1", "R|Mira Oss|founded?|Kelp Ltd|S1"])
def test_a_missing_or_guessed_type_is_malformed_in_either_order(line):
    assert [one.reason for one in read(line, listed=NAMED).items] == ["malformed_line"]


def test_an_echo_of_the_format_is_no_relation():
    assert read("R|source|type|target|sentences|quote|key=value|...", listed=NAMED).items == []


@pytest.mark.parametrize("end", ["Jordan", "2", "3 (line)"])
def test_an_end_in_doubt_is_dropped(end):
    listed = [*NAMED[:2], *NAMED[6:], *(FoundEntity(name="Jordan", type=kind) for kind in ("Person", "Location"))]
    reader = read(f"R|Mira Oss|{end}|takes|S1|takes", listed=listed, text=["Mira Oss takes two on line 3 to Jordan."])
    assert [one.reason for one in reader.items] == ["unknown_entity"]


def test_named_relations_on_one_line_are_each_read():
    reader = read("R|Mira Oss|Kelp Ltd|founded|S1|founded R|Mira Oss|Tide|wrote|S2|wrote", listed=NAMED)
    assert [(one.type, one.quote) for one in reader.items] == [("founded", "founded"), ("wrote", "wrote")]


@pytest.mark.parametrize(("name", "loop"), [("Bergen", None), ("Atlantis", "indices_out_of_bounds")])
def test_an_unlisted_end_is_dropped_and_is_a_loop_only_if_the_text_lacks_it(name, loop):
    reader = read(*(f"R|Mira Oss|{name}|{kind}|S2|is in\n" for kind in ("visited", "left", "likes")), listed=NAMED)
    assert ([one.reason for one in reader.items], reader.loop) == (["unknown_entity"] * 3, loop)


def test_the_initial_of_a_type_may_stand_for_e():
    reader = read("L|Bergen|Location|S2|A town\nO|Kelp Ltd|Organization||S1|A firm\nL|city|Bergen|S2|A town")
    assert [one.name for one in only(reader)] == ["Bergen", "Kelp Ltd"]


def test_a_type_with_a_question_mark_is_no_fact():
    assert [one.reason for one in read("R|0|1|parent_of?|S1|founded", listed=NAMED).items] == ["malformed_line"]
