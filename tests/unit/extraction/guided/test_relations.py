import pytest


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        (
            "Mira Oss founded Kelp Ltd. Dr Oss lives in Bergen.",
            {("Mira Oss", "founded", "Kelp Ltd"), ("Dr Oss", "lives_in", "Bergen")},
        ),
        ("Zed acquired Abel. Abel supplies Zed.", {("Zed", "acquired", "Abel"), ("Abel", "supplies", "Zed")}),
        ("Zoë lives in Köln.", {("Zoë", "lives_in", "Köln")}),
        ("Kelp Ltd was acquired by Fjord AS.", {("Fjord AS", "acquired", "Kelp Ltd")}),
        ("The founder of Kelp Ltd is Jon Berg.", {("Jon Berg", "founded", "Kelp Ltd")}),
        (
            "Jon Berg, who never joined Kelp Ltd, lives in Oslo.",
            {("Jon Berg", "lives_in", "Oslo"), ("Jon Berg", "not_member_of", "Kelp Ltd")},
        ),
        ("Jon Berg, not Ann Lee, founded Kelp Ltd.", {("Jon Berg", "founded", "Kelp Ltd")}),
        ("Jon Berg and Ann Lee are siblings.", {("Jon Berg", "sibling_of", "Ann Lee")}),
        ("Kelp Ltd uses PostgreSQL.", {("Kelp Ltd", "uses", "PostgreSQL")}),
        (
            "Jon Berg founded Kelp Ltd. The company is based in Oslo.",
            {("Jon Berg", "founded", "Kelp Ltd"), ("Kelp Ltd", "located_in", "Oslo")},
        ),
        ("Per Dahl thanked Jon Berg and his wife Ann Lee.", {("Jon Berg", "spouse_of", "Ann Lee")}),
        ("Jon Berg (1901–1980) was a painter.", {("Jon Berg", "born_on", "1901"), ("Jon Berg", "died_on", "1980")}),
        (
            "Jon Berg, son of Ann Lee, sang.",
            {("Jon Berg", "child_of", "Ann Lee"), ("Ann Lee", "parent_of", "Jon Berg")},
        ),
    ],
)
async def test_plain_statements_give_their_edges_and_no_others(read, text, edges):
    assert set((await read(text)).edges) == edges


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Mira Oss did not join Kelp Ltd until 1990.", "negated"),
        ("Neither Jon Berg nor Ann Lee lives in Oslo.", "negated"),
        ("Kelp Ltd failed to buy Fjord AS.", "negated"),
        ("If Kelp Ltd buys Fjord AS, prices will rise.", "hypothetical"),
        ("Jon Berg may have visited Oslo.", "hypothetical"),
        ("If it rains, Kelp Ltd will buy Fjord AS.", "hypothetical"),
        ("Kelp Ltd may have acquired Fjord AS.", "hypothetical"),
        ("Once Kelp Ltd acquires Fjord AS, prices rise.", "hypothetical"),
        ("The story that Kelp Ltd bought Fjord AS is everywhere.", "hypothetical"),
        ("Some say Jon Berg founded Kelp Ltd, but he did not.", "denied"),
        ("Did Mira Oss found Kelp Ltd?", "asked"),
        ("Jon Berg denied that he founded Kelp Ltd.", "denied"),
        ("Reports that Kelp Ltd bought Fjord AS are wrong.", "denied"),
    ],
)
async def test_what_is_not_asserted_gives_a_note_instead_of_an_edge(read, text, reason):
    reading = await read(text)
    assert not reading.all_edges
    assert reason in reading.reasons


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ('"Blue Tern", published by Kelp Ltd for Fjord AS, sold well.', {("Kelp Ltd", "published", "Blue Tern")}),
        ("Jon Berg, a friend of Ann Lee, founded Kelp Ltd.", {("Jon Berg", "founded", "Kelp Ltd")}),
        (
            "Kelp Ltd founded Fjord AS in 1999.",
            {("Kelp Ltd", "founded", "Fjord AS"), ("Fjord AS", "founded_on", "1999")},
        ),
        ("A rival of Kelp Ltd acquired Fjord AS.", set()),
        ("Kelp Ltd acquired a rival of Fjord AS.", set()),
        ("Jon Berg's brother founded Kelp Ltd.", set()),
        ("Ann Lee met Per Dahl, Jon Berg's lawyer's brother.", set()),
        ("Jon Berg told Ann Lee that Per Dahl was married.", set()),
        ("They fought in Italy, in Africa, in Prussia and at sea.", set()),
        ("Ann Lee saw her mother, her cook, Jon Berg and a dog.", set()),
        ("The lawyer of Ann Lee lives in Oslo.", set()),
        ("Oslo, Bergen, and other towns grew.", set()),
        ("We toured France, Spain, Italy.", set()),
    ],
)
async def test_a_neighbour_does_not_take_the_relation(read, text, edges):
    assert set((await read(text)).edges) == edges


async def test_a_command_in_brackets_is_not_about_the_name_before_them(read):
    assert not (await read("Get the wheel for `Vulkan` (use `--force` to replace `CUDA`).", "technical")).edges


async def test_every_member_of_a_list_gets_its_edge(read):
    reading = await read("Jon Berg, Ann Lee and Per Dahl founded Kelp Ltd.")
    assert set(reading.edges) == {(name, "founded", "Kelp Ltd") for name in ("Jon Berg", "Ann Lee", "Per Dahl")}


async def test_a_clear_pronoun_cites_both_sentences(read):
    reading = await read("It rained. Mira Oss is a chemist. She lives in Bergen.")
    assert reading.edges["Mira Oss", "lives_in", "Bergen"].sentences == (1, 2)


@pytest.mark.parametrize(
    "text",
    [
        "Mira Oss met Ann Lee. She lives in Bergen.",
        "Mr. Berg is a chemist. She lives in Bergen.",
        "Mira Oss is a chemist. The baker waved. She lives in Bergen.",
    ],
)
async def test_an_unclear_pronoun_gives_no_edge(read, text):
    assert not (await read(text)).edges


def domain_with(*edges):
    nodes = [{"name": name} for name in ("Person", "Organization", "Location")]
    return {"name": "mine", "templates": {"node_templates": nodes, "edge_templates": list(edges)}}


async def test_a_type_without_phrase_or_cues_is_read_from_its_name(read):
    domain = domain_with({"name": "coaches"}, {"name": "sponsored_by"}, {"name": "mentor_of"})
    reading = await read("Jon Berg coaches Ann Lee. Kelp Ltd sponsors Ann Lee. Per Dahl is Jon Berg's mentor.", domain)
    assert set(reading.edges) == {
        ("Jon Berg", "coaches", "Ann Lee"),
        ("Ann Lee", "sponsored_by", "Kelp Ltd"),
        ("Per Dahl", "mentor_of", "Jon Berg"),
    }


async def test_a_cue_can_ask_what_an_end_is_called(read):
    domain = domain_with({"name": "country", "phrase": "{source} is in {target}.", "cues": ["in", "target:country"]})
    reading = await read("Bergen is a city in Vestland, Norway.", domain)
    assert set(reading.edges) == {("Bergen", "country", "Norway"), ("Vestland", "country", "Norway")}


async def test_a_country_in_a_name_is_tied_to_it_and_cites_where_the_country_is_named(read):
    domain = domain_with({"name": "country", "phrase": "{source} is in {target}.", "cues": ["from", "target:country"]})
    # The judge's score is so near the default threshold that the processor would decide.
    reading = await read(
        "Norway is cold. It rained. The Norwegian Film Institute opened.", domain, filtering="unfiltered"
    )
    assert {edge: found.sentences for edge, found in reading.edges.items()} == {
        ("Norwegian Film Institute", "country", "Norway"): (0, 2)
    }


async def test_an_adjective_is_tied_to_its_country_under_any_of_its_names(read):
    domain = domain_with({"name": "country", "phrase": "{source} is in {target}.", "cues": ["from", "target:country"]})
    reading = await read("Türkiye is warm. The Turkish Film Institute opened.", domain)
    assert set(reading.edges) == {("Turkish Film Institute", "country", "Türkiye")}


async def test_a_date_in_brackets_belongs_to_the_name_before_them(read):
    reading = await read("Per Dahl thanked Ann Lee (1830–1904).")
    assert set(reading.edges) == {("Ann Lee", "born_on", "1830"), ("Ann Lee", "died_on", "1904")}


async def test_a_domain_without_relation_types_still_gives_edges(read):
    assert set((await read("Zoë lives in Köln.", {"name": "bare"})).edges) == {("Zoë", "lives_in", "Köln")}
