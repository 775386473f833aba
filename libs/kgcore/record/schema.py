"""The keys and values of a workspace's rows. A change here is a change of the stored format.

A source is a document or an edit. An element is an entity or a relation. Keys hold hashes in place of text wherever
they need not sort by it, which keeps them short and keeps a purged document's id out of the rows that remain.
"""

import msgspec

from kgcore.identity.contributions import Triple
from kgcore.identity.linking import Name, digest
from kgcore.identity.tally import Tally
from kgcore.model.findings import Usage
from kgcore.model.graph import Entity, Relation
from kgcore.model.run import Order
from kgcore.text.folding import fold

# Format 1 kept its State under this key. A release of that format that is still running cannot decode what is here
# now, and so cannot commit.
FORMAT = "state"  # the workspace's format, or the progress of its migration
STATE = "totals"
EMBEDDER = "embedder"

# These rows are the record.
DOCUMENT = "document/"  # id -> DocumentHistory; indexed by status (a), and searched by id and title (c)
ACTIONS = "marks/"  # document hash -> LatestActions
OUTCOME = "outcome/"  # document hash/run hash -> StoredOutcome
CONTENT = "body/"  # document hash/run hash -> RunContent
TEXT = "text/"  # text key/number -> TextBlock
EDIT = "edit/"  # number -> StoredEdit; indexed by kind (a)

CHANGE = "change/"  # revision -> Change, for the latest revisions

# These rows are derived from the record.
SCOPE_EDITS = "anchored/"  # scope -> the numbers of the edits that are anchored to it
NAME = "name/"  # name hash -> NameState; and beside it name hash/source, for each source that depends on the name
FOOTPRINT = "placed/"  # source -> SourceFootprint
CONTRIBUTION = "said/"  # element/source -> Contribution
ENTITY = "entity/"  # id -> StoredEntity; indexed by degree (a), and by type and degree (b)
RELATION = "relation/"  # id -> StoredRelation; indexed by source (a), target (b) and type (c)
SLOT = "slot/"  # element/slot hash -> SpilledSlot; indexed by its place among the element's slots (a)
TERM = "term/"  # words, flag, entity -> the folded name that has them
COUNT = "count/"  # kind/type hash -> TypeCount
VECTOR = "vector/"  # entity id -> a token that changes with every change
FORMER = "former/"  # an element's key -> what a projection still shows of it, during a migration

ENTITY_TYPES, RELATION_TYPES = COUNT + "entity/", COUNT + "relation/"
DOCUMENT_SOURCE, EDIT_SOURCE = "d", "e"

# An entity holds at most this many of each, unless it is exported.
SHOWN_ALIASES, SHOWN_PROPERTIES = 50, 50


class State(msgspec.Struct):
    latest: Order = Order()
    last_edit: int = 0
    usage: Usage = Usage()
    documents: int = 0
    entities: int = 0
    relations: int = 0
    isolated: int = 0
    revision: int = 0
    # This is the checksum of a backup whose import has begun and not ended.
    importing: str | None = None


class SourceFootprint(msgspec.Struct, omit_defaults=True):
    """What a source has added to the derived rows, so that exactly that can be taken out again."""

    body: str = ""
    uses: list[Name] = []
    statements: list[tuple[Name, Name]] = []
    names: list[Name] = []
    # These map each element's id to the checksum of the contribution to it, and for a relation also to its two ends.
    entities: dict[str, str] = {}
    relations: dict[str, tuple[str, str, str]] = {}


class ShownEntity(msgspec.Struct, gc=False):
    """The part of a `StoredEntity` that readers need. Decoding it skips the tally."""

    entity: Entity
    root: Name
    degree: int

    @property
    def shown(self) -> Entity:
        return self.entity


class StoredEntity(ShownEntity, gc=False):
    tally: Tally


class ShownRelation(msgspec.Struct, gc=False):
    relation: Relation

    @property
    def shown(self) -> Relation:
        return self.relation


class StoredRelation(ShownRelation, gc=False):
    tally: Tally


class TypeCount(msgspec.Struct, array_like=True):
    type: str
    count: int


def entity_id(workspace: str, root: Name) -> str:
    return "e" + digest(workspace, root, size=10)


def relation_id(workspace: str, triple: Triple) -> str:
    return "r" + digest(workspace, *triple, size=10)


def document_node_id(workspace: str, document: str) -> str:
    return "d" + digest(workspace, document, size=10)


def chunk_id(document_node: str, index: int) -> str:
    return f"{document_node}-{index}"


def actions_key(document: str) -> str:
    return ACTIONS + digest(document)


def content_key(document: str, run: str) -> str:
    return contents_prefix(document) + digest(run)


def contents_prefix(document: str) -> str:
    return f"{CONTENT}{digest(document)}/"


def outcomes_prefix(document: str) -> str:
    return f"{OUTCOME}{digest(document)}/"


def numbered(edit: int) -> str:
    return f"{edit:09}"


def edit_entry(kind: str, edit: int) -> str:
    return f"{EDIT}{kind}/{numbered(edit)}"


def name_key(name: Name) -> str:
    return NAME + digest(name)


def of_type(table: str, type: str) -> str:
    """Returns the prefix of one type's index entries."""
    return f"{table}{digest(fold(type), size=8)}/"


def by_degree(degree: int) -> str:
    """Returns a key prefix that sorts the highest degree first."""
    return f"{999_999_999 - degree:09}/"
