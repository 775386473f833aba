import pytest


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("Jon Berg plays for Brann FC.", {"Jon Berg | plays_for | Brann FC"}),
        ("Jon Berg, a friend of Ann Lee, sang.", {"Jon Berg | friend_of | Ann Lee"}),
        ("Kelp Ltd acquired a rival of Fjord AS.", {"Kelp Ltd | acquired_rival_of | Fjord AS"}),
        ("Jon Berg told Ann Lee that Per Dahl was married.", {"Jon Berg | told | Ann Lee"}),
        ("After visiting Oslo in 1990, Jon Berg retired.", {"Jon Berg | visited | Oslo | at 1990"}),
        ("Jon Berg lives in Oslo.", {"Jon Berg | lives_in | Oslo"}),
        ("Jon Berg sang in rooms designed by Ann Lee.", set()),
        ("Kelp Ltd was founded in Bergen.", set()),
        ("Kelp Ltd released a new Python, Docker and Linux reference architecture.", set()),
        ("Jon Berg called for Kelp Ltd to leave.", set()),
        ("The lawyer of Ann Lee visited Oslo.", set()),
        ("Ann Lee confirmed that Jon Berg resigned.", set()),
        ("According to Kelp Ltd, Jon Berg had been dead.", set()),
        ("We met their brother Jon Berg, their mother Ann Lee and a dog.", set()),
        ("Fjord AS, which Kelp Ltd bought, grew.", {"Kelp Ltd | acquired | Fjord AS"}),
    ],
)
async def test_the_text_s_own_words_relate_a_pair_that_no_type_does(read, text, facts):
    assert (await read(text)).facts == facts


async def test_a_strict_preset_gives_only_the_domain_s_types(read):
    reading = await read("Jon Berg plays for Brann FC. Jon Berg lives in Oslo.", filtering="strict")
    assert reading.facts == {"Jon Berg | lives_in | Oslo"}


@pytest.mark.parametrize(
    ("text", "qualifiers"),
    [
        ("Jon Berg works for Kelp Ltd.", ""),
        ("Jon Berg has worked for Kelp Ltd since May 2015.", "from 2015-05"),
        ("Jon Berg worked for Kelp Ltd.", "ended"),
        ("Jon Berg no longer works for Kelp Ltd.", "ended"),
        ("Jon Berg worked for Kelp Ltd from 1990 to 1995.", "from 1990, until 1995"),
        ("Between 1990 and 1995, Jon Berg worked for Kelp Ltd.", "from 1990, until 1995"),
        ("Jon Berg worked for Kelp Ltd until his retirement on 3 May 1999.", "until 1999-05-03"),
        ("Jon Berg worked for Kelp Ltd in the 1990s.", "ended"),
        ("Jon Berg worked for Kelp Ltd after the fire in 1990.", "ended"),
        ("Jon Berg is a former senior director of Kelp Ltd.", "ended, role: senior director"),
        ("Jon Berg, previously chief executive of Kelp Ltd, spoke.", "ended, role: chief executive"),
        (
            "Jon Berg became a director of Kelp Ltd in 1990, a post he held until 1995.",
            "from 1990, until 1995, role: director",
        ),
    ],
)
async def test_a_statement_says_when_it_held(read, text, qualifiers):
    assert (await read(text)).edges["Jon Berg", "works_for", "Kelp Ltd"].qualifiers.in_words() == qualifiers


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        ("Jon Berg doesn't work for Kelp Ltd.", "Jon Berg | not_works_for | Kelp Ltd | denied"),
        ("Kelp Ltd plans to buy Fjord AS.", "Kelp Ltd | planned_acquired | Fjord AS | planned"),
        ("Kelp Ltd to buy Fjord AS", "Kelp Ltd | planned_acquired | Fjord AS | planned"),
        ("Kelp Ltd is acquiring Fjord AS.", "Kelp Ltd | planned_acquired | Fjord AS | planned"),
        ("Kelp Ltd went on to acquire Fjord AS.", "Kelp Ltd | acquired | Fjord AS"),
        (
            "Jon Berg, the incoming director of Kelp Ltd, spoke.",
            "Jon Berg | planned_works_for | Kelp Ltd | planned, role: incoming director",
        ),
        ("Fjord AS, previously owned by Kelp Ltd, grew.", "Fjord AS | owned_by | Kelp Ltd | ended"),
        ("Kelp Ltd was originally founded by Jon Berg.", "Jon Berg | founded | Kelp Ltd"),
        ("Jon Berg is a retired director of Kelp Ltd.", "Jon Berg | director_of | Kelp Ltd | ended, role: director"),
        ("Kelp Ltd was the first to buy Fjord AS.", "Kelp Ltd | acquired | Fjord AS"),
        ("Ann Lee was a descendant of Jon Berg.", "Ann Lee | descendant_of | Jon Berg"),
        ("Ann Lee became Speaker of the House in 1939.", "Ann Lee | role | Speaker of the House | from 1939"),
        ("Kelp Ltd raised $2.5bn.", "Kelp Ltd | raised | $2.5bn"),
        ("Kelp Ltd raised $5 Million.", "Kelp Ltd | raised | $5 Million"),
        (
            "Kelp Ltd bought Fjord AS for $2 million in 2019.",
            "Kelp Ltd | acquired | Fjord AS | at 2019, amount: $2 million",
        ),
        ("Ann Lee was the sister of Jon Berg.", "Ann Lee | sibling_of | Jon Berg"),
        (
            "Ann Lee served as Minister of Justice from 2009 to 2013.",
            "Ann Lee | role | Minister of Justice | from 2009, until 2013",
        ),
        ("Kelp Ltd raised about $5 million in 2020.", "Kelp Ltd | raised | about $5 million | at 2020"),
        ("Bergen has a population of 285,900.", "Bergen | population | 285,900"),
    ],
)
async def test_statuses_roles_and_amounts_are_read(read, text, fact):
    assert (await read(text)).facts == {fact}


async def test_a_relative_clause_is_not_about_the_end_of_an_address(read):
    reading = await read("They visited Kelp Ltd of Bergen, Norway, which was purchased by Jon Berg.")
    assert not any("Jon Berg" in ends and "Norway" in ends for ends in reading.all_edges)


@pytest.mark.parametrize(
    "text",
    [
        "Kelp Ltd signed an agreement to acquire Fjord AS.",
        "Kelp Ltd raised money to buy Fjord AS.",
        "Ann Lee succeeds Jon Berg on 1 October.",
        "On Monday, Ann Lee becomes director of Kelp Ltd.",
        "Ann Lee joins Kelp Ltd in 2031.",
    ],
)
async def test_what_may_not_have_happened_yet_is_no_fact(read, text):
    reading = await read(text)
    assert not reading.facts and "hypothetical" in reading.reasons


@pytest.mark.parametrize(("date", "statuses"), [("2020-04-30", ["planned"]), ("2020-05-09", []), ("2021", [None])])
async def test_the_document_s_date_tells_a_schedule_from_history(read, date, statuses):
    reading = await read("Kelp Ltd acquires Fjord AS in May 2020.", date=date)
    assert [edge.qualifiers.status for edge in reading.edges.values()] == statuses


async def test_a_name_within_an_apposition_is_not_the_subject(read):
    reading = await read("Jon Berg, a director of Kelp Ltd, joined Fjord AS.")
    assert set(reading.all_edges) == {("Jon Berg", "works_for", "Kelp Ltd"), ("Jon Berg", "member_of", "Fjord AS")}


async def test_a_death_ends_what_a_person_began(read):
    reading = await read("Jon Berg joined Kelp Ltd in 1950. He died in 1980.")
    assert "Jon Berg | member_of | Kelp Ltd | from 1950, ended" in reading.facts


async def test_dates_need_no_type_of_their_own(read):
    domain = {"name": "mine", "templates": {"node_templates": [{"name": "Person"}, {"name": "Organization"}]}}
    assert (await read("Jon Berg founded Kelp Ltd in 1999.", domain)).facts == {
        "Jon Berg | founded | Kelp Ltd | at 1999"
    }


@pytest.mark.parametrize(
    ("title", "text", "fact"),
    [
        ("Mira Oss", "She lives in Bergen.", "Mira Oss | lives_in | Bergen"),
        ("Mira Oss", "Born in Bergen.", "Mira Oss | born_in | Bergen"),
        ("Kelp Ltd", "The company is based in Oslo.", "Kelp Ltd | located_in | Oslo"),
        (None, "# Mira Oss\n\n## Early life\n\nShe was born in Bergen.", "Mira Oss | born_in | Bergen"),
    ],
)
async def test_a_title_or_a_heading_is_a_subject(read, title, text, fact):
    assert (await read(text, title=title)).facts == {fact}


@pytest.mark.parametrize(
    ("title", "text"),
    [
        ("Kelp Ltd", "She lives in Bergen."),
        ("Kelp Ltd", "- Supported Python"),
        ("Notes on Mira Oss", "She lives in Bergen."),
        ("Mira Oss", "Her mother was a baker. She lives in Bergen."),
    ],
)
async def test_a_title_is_no_subject_where_it_may_not_be_meant(read, title, text):
    assert not (await read(text, title=title)).facts


@pytest.mark.parametrize(
    ("text", "facts"),
    [
        ("Jon Berg of Kelp Ltd spoke.", {"Jon Berg | works_for | Kelp Ltd"}),
        ("Jon Berg, formerly of Kelp Ltd, spoke.", set()),
        ("Jon Berg, VP of Sales at Kelp Ltd, spoke.", {"Jon Berg | works_for | Kelp Ltd | role: VP of Sales"}),
        (
            "We met Jon Berg, co-founder and CEO of Kelp Ltd.",
            {"Jon Berg | founded | Kelp Ltd", "Jon Berg | works_for | Kelp Ltd | role: CEO"},
        ),
        (
            "Ann Lee resigned as Minister of Justice in 2013.",
            {"Ann Lee | role | Minister of Justice | until 2013"},
        ),
        ("Kelp Ltd agreed to buy Fjord AS.", {"Kelp Ltd | planned_acquired | Fjord AS | planned"}),
        ("Due to the crisis, Kelp Ltd bought Fjord AS.", {"Kelp Ltd | acquired | Fjord AS"}),
        ("Kelp Ltd is due to buy Fjord AS.", set()),
        ("Kelp Ltd developed Python bindings.", set()),
        (
            "Firms like Kelp Ltd, Fjord AS and others use PostgreSQL.",
            {"Kelp Ltd | uses | PostgreSQL", "Fjord AS | uses | PostgreSQL"},
        ),
        (
            "Kelp Ltd, founded by Jon Berg, owns Fjord AS.",
            {"Jon Berg | founded | Kelp Ltd", "Kelp Ltd | owns | Fjord AS"},
        ),
        (
            "We thank the Tern Foundation. Members of the Foundation include Kelp Ltd.",
            {"Kelp Ltd | member_of | Tern Foundation"},
        ),
        ("Kelp Ltd grew. Ann Lee praised it to Fjord AS. The company is based in Oslo.", set()),
    ],
)
async def test_the_wording_of_company_text_is_read(read, text, facts):
    assert (await read(text)).facts == facts
