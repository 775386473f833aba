import pytest

from kgcore.domains.presets import PRESETS
from kgcore.filtering.relation_type_matching import match_type
from kgcore.model.domain import Domain, EdgeType
from kgcore.text.type_names import snake_case
from tests.unit.filtering.scenes import entity, filtered, reasons, relation, stated

TYPES = "member_of likes parent_of owns interacts_with located_in place_of_birth employs uses father founded joins"
DOMAIN = Domain(
    name="types",
    edge_types=(
        *(EdgeType(name=name) for name in [*TYPES.split(), "moved_to", "moved_from"]),
        EdgeType(name="wrote", source_types=("Person",), target_types=("Work",)),
        EdgeType(name="works_at", source_types=("Person",), target_types=("Organization",)),
    ),
)
MIRA, KELP, BERGEN = entity("Mira Oss"), entity("Kelp", "Company"), entity("Bergen", "City")


def edges(result):
    return [(each.source, each.type, each.target) for each in result.relations]


@pytest.mark.parametrize(
    ("given", "matched"),
    [
        ("MemberOf", "member_of"),
        ("is a member of", "member_of"),
        ("founding_member_of", "member_of"),
        ("interacts", "interacts_with"),
        ("character_interaction", "interacts_with"),
        ("located_at", "located_in"),
        ("birth_place", "place_of_birth"),
        ("works_for", "works_at"),
    ],
)
def test_a_variant_of_a_type_is_matched(given, matched):
    assert match_type(DOMAIN, snake_case(given)) == matched


OTHER_MEANINGS = """not_member_of isn't_member_of former_member_of has_member dislikes no_longer_likes grandparent_of
    step_parent_of parent_company_of owned_by is_owned used_in place_of_death located_near employer father_of founded_in
    refused_to_join wants_to_own works_with moved doesnt_own aspiring_member_of suspended_member_of interacts_against"""


@pytest.mark.parametrize("given", OTHER_MEANINGS.split())
def test_a_type_that_says_something_else_is_not_matched(given):
    assert match_type(DOMAIN, snake_case(given)) is None


@pytest.mark.parametrize(
    ("given", "stored"), [("Co-Owner", "co_owner"), ("работает в", "работает_в"), ("住在", "住在")]
)
def test_an_unknown_type_is_kept_in_snake_case_unless_types_are_strict(given, stored):
    scene = ("Mira Oss and Kelp.", [MIRA, KELP], [relation(0, given, 1)])
    assert edges(filtered(*scene, domain=DOMAIN)) == [(0, stored, 1)]
    assert reasons(filtered(*scene, domain=DOMAIN, preset="strict")) == ["unknown_relation_type"]


def test_a_backwards_relation_is_turned_round_by_the_families_of_its_ends():
    result = filtered("Kelp hired Mira Oss.", [MIRA, KELP], [relation(1, "works_at", 0)], domain=DOMAIN)
    assert (edges(result), reasons(result)) == ([(0, "works_at", 1)], ["direction_corrected"])


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Roald is a village in Giske.", (0, 1)),
        ("Roald is a village.\nIt lies in Giske.", (0, 1)),
        ("Giske is a firm based in Roald.", (1, 0)),
    ],
)
def test_a_place_and_an_organization_are_swapped_only_if_the_text_has_them_the_other_way_round(text, kept):
    edge = EdgeType(name="located_in", source_types=("Organization", "Location"), target_types=("Location",))
    found = [entity("Roald", "Location"), entity("Giske", "Organization")]
    result = filtered(text, found, [stated("in", type="located_in")], domain=Domain(name="towns", edge_types=(edge,)))
    assert edges(result) == [(kept[0], "located_in", kept[1])]


def test_a_direction_that_the_text_spells_out_survives_mistyped_ends():
    found = [entity("Homer", "Work"), entity("Ulysses")]
    assert edges(filtered("Homer wrote Ulysses.", found, [relation(0, "wrote", 1)], domain=DOMAIN)) == [(0, "wrote", 1)]


@pytest.mark.parametrize(
    ("text", "quote", "kept"),
    [
        ("Norway owns most of Kelp.", "owns most of", (0, 1)),
        ("Kelp is partly owned by Norway.", "partly owned by", (0, 1)),
        ("Kelp owns land in Norway.", "owns land in", (1, 0)),
    ],
)
def test_a_true_quote_keeps_the_direction_that_its_sentence_has(text, quote, kept):
    domain = Domain(name="owners", edge_types=(EdgeType(name="owns", source_types=("Organization",)),))
    result = filtered(text, [entity("Norway", "Country"), KELP], [stated(quote, type="owns")], domain=domain)
    assert edges(result) == [(kept[0], "owns", kept[1])]


@pytest.mark.parametrize("preset", ["balanced", "strict"])
@pytest.mark.parametrize(
    ("quote", "notes"),
    [
        ("", ["endpoint_types"]),
        ("Mira works at Jon", ["endpoint_types"]),
        ("for", ["endpoint_types"]),
        ("cooks for", []),
    ],
)
def test_ends_that_the_type_does_not_allow_need_a_true_quote(quote, notes, preset):
    scene = ("Mira Oss cooks for Jon Berg.", [MIRA, entity("Jon Berg")], [stated(quote, type="works_at")])
    result = filtered(*scene, domain=DOMAIN, preset=preset)
    assert (len(result.relations), reasons(result)) == (1 - len(notes), notes)


def test_an_end_of_an_unsure_type_costs_a_relation_only_where_types_are_strict():
    scene = ("Mira Oss made Tern.", [MIRA, entity("Tern", "Product")], [relation(0, "wrote", 1)])
    assert edges(filtered(*scene, domain=DOMAIN)) == [(0, "wrote", 1)]
    assert reasons(filtered(*scene, domain=DOMAIN, preset="strict")) == ["endpoint_types"]


@pytest.mark.parametrize("quote", ["", "met"])
def test_a_sentence_about_two_namesakes_is_no_evidence(quote):
    text = "Mira Oss sang.\nJon Berg slept.\nTom Oss met Lena Berg."
    result = filtered(text, [MIRA, entity("Jon Berg", cites=(1,))], [stated(quote, (2,), "met")])
    assert (result.relations, reasons(result)) == ((), ["no_evidence"])


@pytest.mark.parametrize(("preset", "sentences"), [("balanced", (1,)), ("strict", (0, 1))])
def test_a_citation_that_holds_the_quote_is_not_moved(preset, sentences):
    text = (
        "Argen lies in Quebec.\nThis riding was created from Labelle.\nIt rained.\nArgen created a park with Labelle."
    )
    found = [entity("Argen", "Region"), entity("Labelle", "Region", cites=(1,))]
    result = filtered(text, found, [stated("was created from", (1,), "created_from")], preset=preset)
    assert (result.relations[0].sentences, result.notes) == (sentences, ())


@pytest.mark.parametrize(("cites", "sentences"), [((3,), (2,)), ((0,), (0, 2)), ((), (2,))])
def test_a_quote_from_another_sentence_brings_that_sentence(cites, sentences):
    text = "Mira Oss came.\nIt rained.\nThe engineer then bought Kelp.\nIt snowed."
    result = filtered(text, [MIRA, KELP], [stated("then bought Kelp", cites, "bought")])
    assert result.relations[0].sentences == sentences


@pytest.mark.parametrize(
    ("cites", "preset", "sentences", "notes"),
    [
        ((1,), "balanced", (1,), []),
        ((), "balanced", (1,), []),
        ((3,), "balanced", (1,), ["reference_moved"]),
        ((0,), "balanced", (1,), ["reference_moved"]),
        ((9,), "strict", (1,), ["reference_moved"]),
        ((0, 1, 2, 3), "balanced", (1,), []),
        ((3,), "minimal", (3,), []),
        ((9,), "unfiltered", (1,), ["reference_moved"]),
    ],
)
def test_a_relation_cites_the_sentence_that_states_it(cites, preset, sentences, notes):
    text = "Mira Oss founded Kelp.\nDr Oss lives in Bergen.\nBergen is wet.\nIt rained."
    found = [MIRA, entity("Bergen", "City", cites=(1,))]
    result = filtered(text, found, [relation(0, "lives_in", 1, cites)], preset=preset)
    assert (result.relations[0].sentences, reasons(result)) == (sentences, notes)


def test_evidence_modes_ask_for_two_names_one_name_or_a_keyword():
    text = "Mira Oss came.\nKelp grew.\nLater she founded Kelp.\nShe had founded it."
    found = [MIRA, entity("Kelp", "Company", cites=(1,))]

    def cited(sentence, mode):
        result = filtered(text, found, [relation(0, "founded", 1, (sentence,))], evidence=mode)
        return [each.sentences for each in result.relations]

    assert (cited(2, "strict"), cited(2, "standard")) == ([], [(2,)])
    assert (cited(3, "standard"), cited(3, "narrative")) == ([(0, 2)], [(3,)])


def test_a_relation_that_no_sentence_bears_out_is_dropped():
    text = "Mira Oss founded Kelp.\nJon lives in Bergen.\nIt rained."
    result = filtered(text, [MIRA, entity("Bergen", "City", cites=(1,))], [relation(0, "lives_in", 1, (2,))])
    assert (result.relations, reasons(result)) == ((), ["no_evidence"])
    assert (result.notes[0].subject, result.notes[0].line) == ("Mira Oss -lives_in-> Bergen", "R|lives_in")


def test_self_loops_unknown_ends_and_repeats_are_counted():
    said = [relation(0, "knows", 0), relation(0, "knows", 5), relation(0, "runs", 1), relation(0, "Runs", 1)]
    result = filtered("Mira Oss runs Kelp.", [MIRA, KELP], said, preset="unfiltered")
    assert edges(result) == [(0, "runs", 1)]
    assert reasons(result) == ["unknown_endpoint", "self_loop", "duplicate_relation"]


MEMBERS = [f"Anna{letter}{other}" for letter in "bcdfg" for other in "aeiouy"]


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("type", ["member_of", "has_member"])
def test_a_long_list_in_one_sentence_is_kept_whole(preset, type):
    found = [entity("Tern Club", "Club"), *map(entity, MEMBERS)]
    said = [relation(at, type, 0) if type == "member_of" else relation(0, type, at) for at in range(1, 31)]
    assert len(filtered(f"The Tern Club has {', '.join(MEMBERS)}.", found, said, preset=preset).relations) == 30


def runaway(said, **rules):
    """Each person stands in a sentence of their own, so no evidence names both ends."""
    found = [entity(name, cites=(at,)) for at, name in enumerate(MEMBERS)]
    return filtered("\n".join(f"{name} came." for name in MEMBERS), found, said, **rules)


@pytest.mark.parametrize("preset", PRESETS)
def test_no_cap_cuts_an_edge_whose_citation_holds_its_quote(preset):
    found = [entity("Tern", "Game"), *(entity(name, cites=(2,)) for name in MEMBERS)]
    said = [relation(0, "has_character", at, (2,), quote="Characters include") for at in range(1, 31)]
    result = filtered(
        f"Tern is a game.\nIt sold.\nCharacters include {', '.join(MEMBERS)}.", found, said, preset=preset
    )
    assert (len(result.relations), result.notes) == (30, ())


def test_the_statements_of_one_edge_use_up_a_cap_once():
    roles = [stated(type="knows", free={"role": role}) for role in ("friend", "rival", "tutor")]
    result = runaway([*roles, relation(0, "knows", 2), relation(0, "knows", 3)], max_same_source_type=2)
    assert ([each.target for each in result.relations], reasons(result)) == ([1, 1, 1, 2], ["source_type_cap"])


def test_the_source_type_cap_drops_the_least_confident():
    result = runaway([relation(0, "knows", at, confidence=at / 100) for at in range(1, 21)])
    assert [each.target for each in result.relations] == list(range(9, 21))
    assert reasons(result) == ["source_type_cap"] * 8


@pytest.mark.parametrize(
    ("rules", "reason", "kept"), [({"max_degree": 3}, "degree_cap", 3), ({"max_relation_ratio": 0.1}, "ratio_cap", 5)]
)
def test_the_degree_and_ratio_caps_leave_no_orphan(rules, reason, kept):
    said = [*(relation(0, f"type{number}", 1) for number in range(10)), relation(0, "knows", 2, confidence=0.1)]
    result = runaway(said, **rules)
    assert edges(result) == [*((0, f"type{number}", 1) for number in range(kept)), (0, "knows", 2)]
    assert set(reasons(result)) == {reason}


@pytest.mark.parametrize(("given", "stored"), [("owned_by", "owns"), ("has_member", "member_of")])
def test_a_strict_domain_stores_a_type_said_from_the_other_end_instead_of_dropping_it(given, stored):
    result = filtered("Kelp has Mira Oss.", [KELP, MIRA], [relation(0, given, 1)], domain=DOMAIN, preset="strict")
    assert edges(result) == [(1, stored, 0)]


@pytest.mark.parametrize("given", ["nearly_owned_by", "has_aspiring_member", "moved_by"])
def test_turning_a_type_round_does_not_change_what_it_says(given):
    result = filtered("Kelp has Mira Oss.", [KELP, MIRA], [relation(0, given, 1)], domain=DOMAIN, preset="strict")
    assert reasons(result) == ["unknown_relation_type"]


@pytest.mark.parametrize("preset", ["balanced", "strict"])
@pytest.mark.parametrize("item", ["- {}.", "{}"])
def test_every_item_of_a_list_is_kept_and_cites_the_line_above_the_list(item, preset):
    members = [entity(f"Member{number}", cites=(number,)) for number in range(1, 31)]
    text = "\n".join(["Members of Kelp:", *(item.format(each.name) for each in members)])
    said = [relation(0, "has_member", number, (number,)) for number in range(1, 31)]
    result = filtered(text, [KELP, *members], said, preset=preset)
    assert [each.sentences for each in result.relations] == [(0, number) for number in range(1, 31)]
