"""What reaches the graph from a scripted model's answer, through the Python interface."""

import json

import pytest

from kgstream import KnowledgeGraph, Options


@pytest.fixture
def graph(tmp_path, model):
    with KnowledgeGraph(data_dir=tmp_path / "data", **model.settings) as graph:
        yield graph


@pytest.fixture
def read(graph, model):
    def extract(text, entities, relations="NONE", *, id="a", strategy="lines"):
        """The entities and the relations are lines of the answer, parted by " / "."""
        model.answer = lambda call: (relations if call.entities else entities).replace(" / ", "\n")
        graph.extract(text, id=id, options=Options(domain="generic", strategy=strategy))

    return extract


def entities(graph):
    return graph.workspace.graph.entities(limit=100).items


def edges(graph):
    return graph.workspace.graph.neighbours([entity.id for entity in entities(graph)]).relations


@pytest.mark.parametrize(
    ("said", "type", "word"),
    [
        ("owns|S1|own|status=Alleged", "alleged_owns", None),
        ("owns|S1|own|status=unproven", "alleged_owns", "unproven"),
        ("owns|S1|own|rumoured=true", "alleged_owns", "rumoured"),
        ("owns|S1|own|alleged", "alleged_owns", None),
        ("owns|S1|own|status=announced", "planned_owns", "announced"),
        ("owns|S1|own|status=cancelled", "not_owns", "cancelled"),
        ("allegedly_owns|S1|own", "alleged_owns", None),
        ("rumoured_to_own|S1|own", "alleged_owns", None),
    ],
)
def test_a_doubt_never_reads_as_a_fact(graph, read, said, type, word):
    listed = "E|Mira Oss|Person||S1|A manager / P|wealth|$2m|S1|status=rumoured / E|Kelp Ltd|Organization||S1|A farm"
    read("Mira Oss is said to own Kelp Ltd and $2m.", listed, f"R|0|1|{said}")
    (edge,) = edges(graph)
    assert (edge.type, edge.statements[0].free.get("stated_as")) == (type, word)
    assert not any(entity.properties for entity in entities(graph))


def test_a_date_is_found_however_it_is_written(graph, read):
    listed = "E|Kelp Ltd|Organization||S1|A farm / E|14 May 2021|Date||S1| / E|June 2021|Date||S1|"
    read("Kelp Ltd was founded on 14 May 2021 and opened in June 2021.", listed, "R|0|1|founded_on|S1|founded on")
    found = [graph.workspace.graph.resolve(asked).name for asked in ("2021-05-14", "May 14th, 2021", "2021-06")]
    assert found == ["14 May 2021", "14 May 2021", "June 2021"]


@pytest.mark.parametrize("types", [("Work", "Work"), ("Album", "Single")])
@pytest.mark.parametrize("ends", [("Blue Hour", "Blue Hour"), ("Blue Hour (single)", "Blue Hour (album)")])
def test_namesakes_that_a_json_answer_relates_stay_two(graph, read, types, ends):
    album, single = "A 1999 album", "A single from the album"
    listed = [{"name": "Blue Hour", "type": a, "description": b} for a, b in zip(types, (album, single), strict=True)]
    relations = [
        {"source": ends[0], "target": ends[1], "relation": "part_of", "quote": "from the album", "sentences": [1]},
        {"source": "Mira Oss", "target": "Blue Hour", "relation": "wrote", "quote": "wrote", "sentences": [2]},
    ]
    answer = json.dumps({"entities": [*listed, {"name": "Mira Oss", "type": "Person"}], "relations": relations})
    read("Blue Hour is a single from the album Blue Hour. Mira Oss wrote the single.", answer, strategy="json")
    about = {entity.id: entity.description for entity in entities(graph)}
    found = {edge.type: (about[edge.source], about[edge.target]) for edge in edges(graph)}
    assert (found["part_of"], found["wrote"][1]) == ((single, album), single)


def test_a_citation_with_the_quote_stays_though_it_names_neither_end(graph, read):
    text = "Varn AS and Kelp Ltd farm seaweed. Varn AS is in Bergen. It rains. Later it bought its former parent."
    listed = "E|Varn AS|Organization||S1|A farm / E|Kelp Ltd|Organization||S1|A farm"
    read(text, listed, "R|0|1|acquired|S4|“bought its former parent”")
    assert [span.text for span in edges(graph)[0].statements[0].evidence] == ["Later it bought its former parent."]


def test_what_a_document_calls_itself_is_the_entity_of_its_heading(graph, read):
    listed = "E|Harbour Lease Agreement|Work||S1|A lease / E|This Agreement|Work||S2| / E|Varn AS|Organization||S2|"
    read("# Harbour Lease Agreement\n\nThis Agreement binds Varn AS.", listed, "R|1|2|binds|S2|binds")
    assert sorted(entity.name for entity in entities(graph)) == ["Harbour Lease Agreement", "Varn AS"]
    assert len(edges(graph)) == 1


def test_each_firm_has_its_own_committee(graph, read):
    for firm in ("Kelp Ltd", "Varn AS"):
        listed = f"E|{firm}|Organization||S1|A firm / E|Audit Committee|Organization||S1|A committee"
        read(f"{firm}'s Audit Committee met.", listed, "R|1|0|part_of|S1|Audit Committee", id=firm)
    assert len({edge.source for edge in edges(graph)}) == 2


def test_a_place_keeps_the_description_that_defines_it(graph, read):
    told = ("Mira Oss's birthplace and the seat of her firm", "A city in Norway", "Host of the 1994 fair and its games")
    for id, description in enumerate(told):
        read(f"Bergen has {id} ports.", f"E|Bergen|Location||S1|{description}", id=str(id))
    assert [(entity.name, entity.description) for entity in entities(graph)] == [("Bergen", "A city in Norway")]


def test_one_document_that_spells_out_an_acronym_does_not_rename_it(graph, read):
    read("Amazon Web Services (AWS) hosts it.", "E|Amazon Web Services|Organization|AWS|S1|A cloud")
    for id in "123":
        read(f"AWS had outage {id}.", "E|AWS|Organization||S1|A cloud", id=id)
    assert [(entity.name, entity.aliases) for entity in entities(graph)] == [("AWS", ("Amazon Web Services",))]


def test_a_respelled_name_and_a_name_of_two_types_are_suggested_but_no_dates(graph, read):
    for name, type, date in (("Katrin Meier", "Organization", "March 2019"), ("Katrin Meyer", "Product", "2019")):
        listed = f"E|{name}|Person||S1|A manager / E|{date}|Date||S1| / E|Slack|{type}||S1|For chat"
        read(f"{name} has used Slack since {date}.", listed, "R|0|2|uses|S1|has used", id=name)
    pairs = sorted(sorted((pair.first.name, pair.second.name)) for pair in graph.suggestions())
    assert pairs == [["Katrin Meier", "Katrin Meyer"], ["Slack", "Slack"]]
