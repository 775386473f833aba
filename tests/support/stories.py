"""Seeded texts of any length, in which `capitalised_names` finds facts."""

import random

GIVEN = "Mira Jon Asta Leif Tove Nils Runa Eskil Liv Arne Sunniva Vidar".split()  # noqa: SIM905
FAMILY = "Oss Brekke Tangen Myhre Solvik Haugen Rustad Vinje Aasen Fjeld".split()  # noqa: SIM905
FIRMS = "Kelp Tern Skerry Lichen Driftwood Cairn Puffin Eider Heather Juniper".split()  # noqa: SIM905
PLACES = "Bergen Narvik Molde Tromsø Arendal Hamar Larvik Bodø".split()  # noqa: SIM905
FILLER = "the weather held for {} days, and the boats went out with the morning tide as they had done for {} years"


def story(words, seed=0):
    """About that many words; some 600 make a group."""
    chance = random.Random(seed)
    paragraphs = []
    while words > 0:
        person, firm = f"{chance.choice(GIVEN)} {chance.choice(FAMILY)}", f"{chance.choice(FIRMS)} Ltd"
        filler = FILLER.format(chance.randrange(2, 999), chance.randrange(2, 999))
        paragraphs.append(
            f"{person} {chance.choice(['founded', 'joined', 'left'])} {firm} when {filler}. "
            f"{person} lives in {chance.choice(PLACES)}, where {filler}."
        )
        words -= len(paragraphs[-1].split())
    return "\n\n".join(paragraphs)
