import pytest


@pytest.mark.parametrize(
    ("text", "name", "type_name"),
    [
        ("Wellington fought in the Battle of Burgos.", "Battle of Burgos", "Event"),
        ('She wrote the novel "Salt of the Earth" in Oslo.', "Salt of the Earth", "Work"),
        ("He taught at the University of Bergen.", "University of Bergen", "Organization"),
        ("The firm opened on 3 May 1999.", "3 May 1999", "Date"),
        ("They met Ludwig van Beethoven there.", "Ludwig van Beethoven", "Person"),
        ("Albright Americanized her name to Madeleine.", "Albright", "Person"),
        ("Jon Berg ran for the United States Senate.", "United States Senate", "Organization"),
        ("Un Elefante color ilusión is a 1970 Argentine film.", "Un Elefante color ilusión", "Work"),
        ("Love, Honor and Goodbye is a 1945 comedy film.", "Love, Honor and Goodbye", "Work"),
        ("Jon Berg sold Kelp Foods Co., Ltd. last year.", "Kelp Foods Co., Ltd", "Organization"),
        ("Jon Berg sold Fjord Iberia, S.A. last year.", "Fjord Iberia, S.A.", "Organization"),
        ("Firefox is a web browser.", "Firefox", "Product"),
    ],
)
async def test_names_are_whole_and_typed(read, text, name, type_name):
    assert (await read(text)).types.get(name) == type_name


async def test_a_title_keeps_two_people_of_one_surname_apart(read):
    assert set((await read("Mr. Bennet smiled at Mrs. Bennet.")).types) == {"Mr. Bennet", "Mrs. Bennet"}


async def test_a_stated_alias_is_one_entity_with_its_name(read):
    reading = await read("International Business Machines (IBM) is a company. IBM acquired Kelp Ltd.")
    company = reading.findings.entities[0]
    assert (company.name, company.aliases, company.sentences) == ("International Business Machines", ("IBM",), (0, 1))
    assert set(reading.edges) == {("International Business Machines", "acquired", "Kelp Ltd")}


async def test_a_description_is_the_sentence_that_defines_the_entity(read):
    reading = await read("Mira Oss visited Bergen. Bergen is a city in Norway.")
    descriptions = {entity.name: entity.description for entity in reading.findings.entities}
    assert descriptions["Bergen"] == "Bergen is a city in Norway."
    assert descriptions["Mira Oss"] == "Mira Oss visited Bergen."


async def test_medical_terms_need_no_capitals(read):
    reading = await read("Metformin treats type 2 diabetes. It can cause nausea.", "medical")
    assert reading.types == {"Metformin": "Drug", "type 2 diabetes": "Condition", "nausea": "Symptom"}
    assert set(reading.edges) == {("Metformin", "treats", "type 2 diabetes"), ("Metformin", "causes", "nausea")}


async def test_technical_text_gives_identifiers_and_terms_but_no_markup(read):
    text = "`max_connections` configures the connection pool. See [it](https://Example.org/Pool_Docs).\n\nx = Tern(y)"
    reading = await read(text, "technical")
    assert set(reading.types) == {"max_connections", "connection pool"}
    assert set(reading.edges) == {("max_connections", "configures", "connection pool")}


async def test_a_domain_s_patterns_type_its_identifiers(read):
    types = (
        await read("APT41 exploited CVE-2021-44228 with T1190. All supported releases fail.", "cybersecurity")
    ).types
    assert types == {"APT41": "Threat Actor", "CVE-2021-44228": "Vulnerability", "T1190": "Technique"}


async def test_a_technical_name_in_doubt_gets_the_coarse_type(read):
    assert (await read("Install Uvicorn with `httptools`.", "technical")).types == dict.fromkeys(
        ("Uvicorn", "httptools"), "Software"
    )


async def test_a_contract_s_defined_terms_stand_for_its_parties(read):
    text = 'Kelp Ltd (the "Landlord") lets a house to Fjord AS (the "Tenant"). The Tenant shall pay the Landlord.'
    assert set((await read(text, "legal")).edges) == {("Fjord AS", "must_pay", "Kelp Ltd")}


async def test_plain_nouns_are_no_entities_in_ordinary_text(read):
    assert (await read("The storm caused a power cut. It rained.")).types == {}


async def test_a_headline_s_capitals_make_no_name_and_a_timestamp_is_its_day(read):
    front_matter = "---\ndate: 2015-09-04T21:00:00Z\ntitle: Kelp Foundation Elects Board of Directors\n---"
    text = f"{front_matter}\n\nThe Kelp Foundation met. It voted."
    reading = await read(text, title="Kelp Foundation Elects Board of Directors")
    assert reading.types == {"2015-09-04": "Date", "Kelp Foundation": "Organization"}


async def test_a_name_in_a_list_of_firms_is_a_firm(read):
    assert set((await read("IBM, SAP, Fidelity and PayPal pay dues.")).types.values()) == {"Organization"}


async def test_another_name_takes_the_type_of_the_first(read):
    (browser,) = (await read("Firefox Mobile, also known as Fennec, is popular.")).findings.entities
    assert (browser.name, browser.aliases) == ("Firefox Mobile", ("Fennec",))
