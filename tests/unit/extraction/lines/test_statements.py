import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kgcore.extraction.chat.qualifiers import as_pairs
from kgcore.extraction.lines.parser import Dropped, Property
from kgcore.model.findings import FoundEntity, FoundRelation
from tests.unit.extraction.lines.test_parsing import LISTED, only, read

MIRA, KELP = "E|Mira Oss|Person||S1|A founder", "E|Kelp Ltd|Organization||S1|A firm"
DENIAL = "R|0|1|owns|S1|denies owning|status=denied"


def statements(answer, **options):
    return [dict(as_pairs(one.qualifiers)) for one in only(read(answer, listed=LISTED, **options), FoundRelation)]


def values(answer, **options):
    return [
        (one.entity[0], one.value.key, one.value.value, one.value.evidence, dict(as_pairs(one.value)))
        for one in only(read(answer, **options), Property)
    ]


@pytest.mark.parametrize(
    "tail",
    [
        "S1,S3|led it|role=CEO|from=2015|until=2020-05",
        "0.8|S1,S3|led it|role=CEO|from=2015|until=2020-05|",
        ' S1, S3 | "led it" | role = CEO | From=2015 | until="2020-05" ',
        "S1,S3|led it|role=CEO; from=2015, until=2020-05",
        "S1,S3|led it|role=CEO from=2015 until=2020-05|at=|status=null",
        "1,3|led it|role=CEO|start_date=2015|to=2020-05",
        "from=2015|S1,S3|role=CEO|led it|until: 2020-05",
    ],
)
def test_a_statement_keeps_its_quote_and_its_qualifiers_apart(tail):
    (relation,) = read(f"R|0|1|leads|{tail}", listed=LISTED).items
    assert (relation.sentences, relation.quote, relation.confidence) == ((0, 2), "led it", 0.8)
    assert dict(as_pairs(relation.qualifiers)) == {"role": "CEO", "from": "2015", "until": "2020-05"}


@pytest.mark.parametrize("quote", ["x = 3", "From: Mira", "Mira | CEO", "a=1;b=2", "S3", "ended", "2015"])
def test_a_quote_may_look_like_another_field(quote):
    (relation,) = read(f"R|0|1|uses|S1|{quote}|at=2015", listed=LISTED, text=[f"It says {quote}."]).items
    assert (relation.quote, relation.sentences, as_pairs(relation.qualifiers)) == (quote, (0,), [("at", "2015")])


@pytest.mark.parametrize(
    "tail",
    [
        "S1|status=denied",
        "status=denied",
        "denies it|status=denied",
        "status=denied|S1|denies it",
        "S1|denies it status=denied",
        "S1|denies it (status=denied)",
        "S1|denies it|denied",
        "S1|denies it|Status: Denied",
        "S1|denies it|**status=denied**",
        "S1|denies it|status=negated",
        "S1|denies it|status=ended|status=denied",
        "S1|denies it|status=den",
        "S1|lacks vitamin E|status=denied",
        "S1|denies it|status=denied\\n",
    ],
)
def test_a_denial_is_seen_however_it_is_written(tail):
    assert statements(f"R|0|1|owns|{tail}") == [{"status": "denied"}]


@pytest.mark.parametrize("separator", ["\n", " ", "\\n"])
def test_no_cut_turns_a_denial_into_a_fact(separator):
    answer = separator.join([DENIAL, DENIAL.replace("0|1", "1|3"), ""])
    found = [statements(answer[:end], whole=False) for end in range(len(answer) + 1)]
    assert {str(one) for cut in found for one in cut} == {"{'status': 'denied'}"}


@pytest.mark.parametrize(
    ("tail", "expected"),
    [
        ("at=2015; 2017-06|role=x", [{"at": "2015", "role": "x"}, {"at": "2017-06", "role": "x"}]),
        ("at=2015,2017|at=2015", [{"at": "2015"}, {"at": "2017"}]),
        ("from=2001;2010|until=2005;2012", [{"from": "2001", "until": "2005"}, {"from": "2010", "until": "2012"}]),
        ("from=2015-13-45|until=soon", [{"from": "2015-13-45", "until": "soon"}]),
        ("from=2009|until=present", [{"from": "2009"}]),
        ("since=May 2009|end_year=2011", [{"from": "May 2009", "until": "2011"}]),
        ("valid_from=2009|ended=2011", [{"from": "2009", "until": "2011"}]),
        ("at=2009–2011", [{"from": "2009", "until": "2011"}]),
        ("negated=true", [{"status": "denied"}]),
        ("status=purple|from=2015", [{"from": "2015", "status": "alleged", "stated_as": "purple"}]),
        ("status=ended;unverified", [{"status": "alleged", "stated_as": "unverified"}]),
        ("status=acting", [{"stated_as": "acting"}]),
        ("status=married", [{"stated_as": "married"}]),
        ("status=current", [{}]),
        ("former=yes|elected=yes|planned=no", [{"status": "ended", "elected": "yes", "planned": "no"}]),
        ("status=not yet", [{"status": "planned", "stated_as": "not yet"}]),
        ("status=no_longer", [{"status": "ended"}]),
        ("status=resigned", [{"status": "ended"}]),
        ("start=Bergen|According To=Mira", [{"start": "Bergen", "according_to": "Mira"}]),
    ],
)
def test_several_times_are_several_statements_and_none_is_checked(tail, expected):
    assert statements(f"R|0|1|won|S1|won|{tail}") == expected


@pytest.mark.parametrize(
    ("tail", "reason", "kept"),
    [
        (
            "".join(f"key{n}=value {n}|" for n in range(100)) + "status=denied",
            "too_many_qualifiers",
            {"status": "denied"} | {f"key{n}": f"value {n}" for n in range(8)},
        ),
    ],
    ids=["hundred"],
)
def test_a_bad_qualifier_costs_itself_and_never_the_fact(tail, reason, kept):
    reader = read(f"R|0|1|owns|S1|owns|{tail}", listed=LISTED)
    assert [(one.reason, one.kind) for one in only(reader, Dropped)] == [(reason, "qualifier")]
    assert [dict(as_pairs(one.qualifiers)) for one in only(reader, FoundRelation)] == [kept]
    assert values(f"{MIRA}\nP|age|30|S1|{tail}") == [("mira oss", "age", "30", (0,), kept)]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("P|staff|40|S2|at=2019", ("kelp ltd", "staff", "40", (1,), {"at": "2019"})),
        ("P|staff|40", ("kelp ltd", "staff", "40", (), {})),
        ("P|staff|40|2", ("kelp ltd", "staff", "40", (1,), {})),
        ("P|Staff|40|at=2019", ("kelp ltd", "Staff", "40", (), {"at": "2019"})),
        ("P|2019|a loss|S2", ("kelp ltd", "2019", "a loss", (1,), {})),
        ("P|mira oss|chair|S2", ("kelp ltd", "mira oss", "chair", (1,), {})),
        ("P|name|A|B|S2|status=ended", ("kelp ltd", "name", "A|B", (1,), {"status": "ended"})),
        ("P|0|age|30", ("mira oss", "age", "30", (), {})),
        ("P|mira oss|age|30|S1|at=2019", ("mira oss", "age", "30", (0,), {"at": "2019"})),
        ("P|0|storage|S3", ("mira oss", "storage", "S3", (), {})),
        ("P|0|born|March 28, 1895|", ("mira oss", "born", "March 28, 1895", (), {})),
        ("P|0|bought|Iveco|0.9|S3|Sold to Iveco in 1990.", ("mira oss", "bought", "Iveco", (2,), {})),
    ],
)
def test_a_value_is_read_clean_in_either_form(line, expected):
    assert values(f"{MIRA}\n{KELP}\n{line}") == [expected]


@pytest.mark.parametrize(
    "lines", ["E|Broken\nP|age|30|S1", "Jon|Person||S1|No letter\nP|age|30|S1", "P|Jon Tern|age|30", "P|7|age|30"]
)
def test_a_value_of_an_unread_entity_does_not_land_on_the_one_above(lines):
    reader = read(f"{MIRA}\n{lines}")
    assert (only(reader, Property), reader.items[-1].reason) == ([], "unknown_entity")


@pytest.mark.parametrize(
    ("line", "aliases"),
    [
        ("E|Windows 7|Product|7|S1|A system", ("7",)),
        ("E|Python 3.9|Product|3.9|S1|A system", ("3.9",)),
        ("E|Java 1.0|Product|1.0|S1|A system", ("1.0",)),
        ("E|Amazon S3|Product|S3|S1|A system", ("S3",)),
        ("E|Tocopherol|Drug|Vitamin E|S1|A system|", ("Vitamin E",)),
        ("E|Phosphorus|Substance|P|S1|A system", ("P",)),
        ("E|Linux|Product||1|A system", ()),
    ],
)
def test_without_a_confidence_an_alias_is_not_taken_for_another_field(line, aliases):
    (entity,) = read(line).items
    assert (entity.aliases, entity.sentences, entity.description, entity.confidence) == (aliases, (0,), "A system", 0.8)


@pytest.mark.parametrize("separator", [" ", "\\n", "\\r\\n", " \\n ", "; ", "|", "| ", "\t"])
@pytest.mark.parametrize("value", ["P|age|30|S1", "P|0|age|30"])
def test_records_on_one_line_are_all_read(separator, value):
    reader = read(separator.join([MIRA, value, KELP]))
    assert [(one.name, one.description) for one in only(reader)] == [("Mira Oss", "A founder"), ("Kelp Ltd", "A firm")]
    assert [(one.entity[0], one.value.value) for one in only(reader, Property)] == [("mira oss", "30")]
    assert statements(separator.join([DENIAL, "R|1|3|located_in|S2|is in"])) == [{"status": "denied"}, {}]


def test_a_long_answer_on_one_line_is_no_endless_line():
    reader = read("\\n".join(f"E|Thing {n}|Other||S1|{'word ' * 40}" for n in range(45)))
    assert (len(only(reader)), reader.loop) == (45, None)


def test_many_periods_roles_and_values_are_no_loop():
    years = range(1980, 2020)
    text = ["Mira Oss chaired Kelp Ltd.", f"She won in {', '.join(f'{year} ({year + 5000} votes)' for year in years)}."]
    periods = read(*(f"R|0|1|won|S2|won|at={year}-01\n" for year in years), listed=LISTED, text=text)
    counts = read(MIRA, *(f"\nP|votes|{year + 5000} ballots|S2|at={year}" for year in years), text=text)
    same = read(MIRA, *(f"\nP|result|won|S2|at={year}" for year in years), text=text)
    assert [(len(one.items), one.loop) for one in (periods, counts, same)] == [(40, None), (41, None), (41, None)]


@pytest.mark.parametrize(("line", "listed"), [("R|0|1|won|S1|x", LISTED), ("P|founded|Kelp Ltd|S1", None)])
def test_counting_through_years_that_the_text_lacks_is_a_loop(line, listed):
    assert read(MIRA, *(f"\n{line}|at={year}" for year in range(1980, 2000)), listed=listed).loop


FIELDS = st.sampled_from(
    [
        *("", "0", "1", "0.9", "S1", "S2-S3", "Mira Oss", "owns", "=", "a=", "=b", "é=ü", "at=;;", "at=1;2", "denied"),
        *("from=2015;2016", "until=1;2", "status=?", "to=2015", "x" * 400 + "=y", "\\", "\\n", " E", "P", '"', "_=_"),
    ]
) | st.text(st.characters(exclude_characters="\r\n<", codec="utf-8"), max_size=4)


@settings(max_examples=300)
@given(letter=st.sampled_from("EPR"), fields=st.lists(FIELDS, max_size=10), listed=st.sampled_from([None, LISTED]))
def test_any_fields_give_items_that_can_be_sent_on(letter, fields, listed):
    for item in read(f"{MIRA}\n{letter}|{'|'.join(fields)}", listed=listed).items:
        assert isinstance(item, FoundEntity | FoundRelation | Property | Dropped)
        assert msgspec.json.decode(msgspec.json.encode(item), type=type(item)) == item


@settings(max_examples=300)
@given(fields=st.lists(FIELDS.filter(lambda field: "\\" not in field), max_size=8), place=st.integers(0, 8))
def test_a_denial_holds_among_any_other_fields(fields, place):
    fields.insert(place, "status=denied")
    assert {one.get("status") for one in statements(f"R|0|1|owns|{'|'.join(fields)}")} == {"denied"}


@pytest.mark.parametrize(
    "answer",
    [f"{MIRA}<br>{KELP}", "E|Mira Oss|Person; E|Kelp Ltd|Organization", f"{MIRA}\nE|Kelp Ltd|Organization<|im_end|>"],
)
def test_what_a_model_or_its_server_puts_between_records_is_no_part_of_them(answer):
    found = [(one.name, one.type) for one in read(answer).items]
    assert found == [("Mira Oss", "Person"), ("Kelp Ltd", "Organization")]
