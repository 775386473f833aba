"""Every command and its arguments. A handler is named as `module.function`, and imported only when it is run."""

import argparse
from argparse import SUPPRESS, ArgumentParser
from collections.abc import Callable
from typing import Any

from kgstream.bus.subjects import SERVICES

# The fields of `Settings`, which is too slow to import for `--help`. A test keeps the two in step.
SETTINGS = """
    data_dir domains_dir llm_url llm_model llm_api_key llm_concurrency llm_max_tokens llm_stall_timeout
    llm_call_timeout llm_attempts models_dir cache_dir embed_url embed_model embed_api_key neo4j_url neo4j_user
    neo4j_password neo4j_database neo4j_tls_ca qdrant_url qdrant_api_key nats_url nats_user nats_password nats_token
    nats_creds nats_tls_ca nats_tls_cert nats_tls_key nats_replicas nats_queue_mb nats_state_mb ack_wait health_host
    health_port otlp_url http_host http_port http_token http_allowed_hosts max_file_mb
""".split()  # noqa: SIM905

_EPILOG = """\
Every setting is a flag (--llm-url), a variable (KGSTREAM_LLM_URL) or a line in .env.
`kgstream settings` lists them all, and `kgstream doctor` checks them."""

AddCommand = Callable[..., ArgumentParser]


def build_parser() -> ArgumentParser:
    settings = ArgumentParser(add_help=False)
    for name in SETTINGS:
        settings.add_argument(f"--{name.replace('_', '-')}", default=SUPPRESS, help=SUPPRESS)
    common: dict[str, Any] = {
        "parents": [settings],
        "epilog": _EPILOG,
        "allow_abbrev": False,
        "formatter_class": argparse.RawDescriptionHelpFormatter,
    }
    parser = ArgumentParser("kgstream", description="Documents in, a knowledge graph out.", **common)
    parser.add_argument("--version", dest="handler", action="store_const", const="setup.version", default=SUPPRESS)

    def commands_of(parent: ArgumentParser, required: bool = True) -> AddCommand:
        commands = parent.add_subparsers(metavar="COMMAND", required=required)

        def add(
            name: str, handler: str | None, summary: str, scoped: bool = True, json: bool = False
        ) -> ArgumentParser:
            command = commands.add_parser(
                name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", **common
            )
            if handler:
                command.set_defaults(handler=handler)
            if handler and scoped:
                command.add_argument("--workspace", "-w", metavar="W", default="default", help="default: default")
            if json:
                command.add_argument("--json", action="store_true", help="print JSON")
            return command

        return add

    add = commands_of(parser, required=False)
    _extraction(add)
    _documents(add)
    _reading(add)
    _curation(add, commands_of)
    _transfer(add)
    _serving(add)
    _setup(add, commands_of)
    return parser


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) < 2**53:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def _method_options(command: ArgumentParser) -> None:
    command.add_argument("--domain", metavar="NAME|FILE", help="a domain or a .jsonld file; detected if not given")
    command.add_argument(
        "--filtering", metavar="PRESET", help="unfiltered, minimal, lenient, balanced, strict or maximum"
    )
    command.add_argument("--depth", choices=["quick", "full"], default="full", help="quick reads five spread groups")
    command.add_argument("--strategy", choices=["lines", "json", "guided"], help="chosen by the model if not given")
    command.add_argument("--compress", action="store_true", help="leave exact repeats and base64 out of the prompts")
    command.add_argument(
        "--token-budget", type=_positive, metavar="N", help="stop each document as partial at N tokens"
    )


def _file_options(command: ArgumentParser) -> ArgumentParser:
    command.add_argument("paths", nargs="+", metavar="PATH", help="files, folders, or - for standard input")
    command.add_argument("--id", help="the document's id; its relative path if not given")
    command.add_argument("--encoding", help="of text files; detected if not given")
    _method_options(command)
    return command


def _extraction(add: AddCommand) -> None:
    _file_options(add("extract", "extraction.extract", "extract documents in this process, with no server", json=True))
    submit = _file_options(add("submit", "extraction.submit", "publish documents to the services", json=True))
    submit.add_argument("--wait", action="store_true", help="wait until every document has ended")
    sync = add("sync", "extraction.sync", "keep the graph in step with a folder", json=True)
    sync.add_argument("folder")
    sync.add_argument("--remove-vanished", action="store_true", help="remove documents whose file is gone")
    _method_options(sync)
    estimate = _file_options(
        add("estimate", "measuring.estimate", "calls, tokens and cost, with no model call", json=True)
    )
    estimate.add_argument("--prompt-price", type=float, metavar="P", help="per million prompt tokens")
    estimate.add_argument("--completion-price", type=float, metavar="P", help="per million completion tokens")
    evaluate = add("eval", "measuring.evaluate", "precision, recall and F1 against a gold file", json=True)
    evaluate.add_argument("gold", metavar="FILE")
    evaluate.add_argument("--skip", type=_positive, metavar="N", help="leave out the first N documents")
    evaluate.add_argument("--limit", type=_positive, metavar="N", help="score at most N documents")
    _method_options(evaluate)


def _documents(add: AddCommand) -> None:
    listing = add("list", "documents.listing", "list the documents with their status", json=True)
    listing.add_argument("--status", choices=["running", "done", "partial", "failed", "cancelled", "removed"])
    report = add("report", "report.report", "what a run kept, repaired and dropped, and why", json=True)
    report.add_argument("id", metavar="ID")
    report.add_argument("--about", metavar="TEXT", help="only what mentions TEXT, such as a missing name")
    retry = add(
        "retry", "extraction.retry", "extract stored documents again, paying only for what is missing", json=True
    )
    retry.add_argument("ids", nargs="+", metavar="ID")
    retry.add_argument("--token-budget", type=_positive, metavar="N", help="instead of the earlier budget")
    for action, summary in {
        "cancel": "stop the runs of documents; their earlier versions stay",
        "remove": "take documents out of the graph; `restore` undoes it",
        "restore": "bring removed documents back",
        "purge": "erase documents, their vectors and their saved answers for good",
    }.items():
        command = add(action, "documents.act", summary)
        command.add_argument("ids", nargs="+", metavar="ID")
        command.set_defaults(action=action)
    add("workspaces", "documents.workspaces", "list the workspaces", scoped=False, json=True)


def _reading(add: AddCommand) -> None:
    search = add("search", "reading.search", "find entities by name and by meaning", json=True)
    search.add_argument("text", nargs="+")
    search.add_argument("--limit", type=_positive, default=10)
    show = add("show", "reading.show", "an entity, its neighbours and their sentences", json=True)
    show.add_argument("entity", help="a name or an id")
    show.add_argument("--limit", type=_positive, default=50)
    paths = add("paths", "reading.paths", "the shortest paths between two entities", json=True)
    paths.add_argument("source")
    paths.add_argument("target")
    paths.add_argument("--max-hops", type=_positive, default=4)
    add("ask", "reading.ask", "answer a question from the graph, citing sentences", json=True).add_argument(
        "question", nargs="+"
    )


def _curation(add: AddCommand, commands_of: Callable[..., AddCommand]) -> None:
    entity = commands_of(add("entity", None, "create, edit or delete an entity"))
    create = entity("create", "curation.create_entity", "create an entity")
    create.add_argument("name")
    create.add_argument("--type", required=True)
    edit = entity("edit", "curation.update_entity", "change an entity")
    edit.add_argument("entity", help="a name or an id")
    edit.add_argument("--name")
    edit.add_argument("--type")
    for command in (create, edit):
        command.add_argument("--description")
        command.add_argument("--alias", action="append", default=[], metavar="NAME", help="add one; may be repeated")
        command.add_argument("--property", action="append", default=[], metavar="KEY=VALUE", help="set one")
    edit.add_argument("--drop-alias", action="append", default=[], metavar="NAME")
    edit.add_argument("--drop-property", action="append", default=[], metavar="KEY")
    entity("delete", "curation.delete_entity", "delete an entity and its relations").add_argument("entity")

    relation = commands_of(add("relation", None, "create, edit or delete a relation"))
    create = relation("create", "curation.create_relation", "create a relation")
    for name in ("source", "type", "target"):
        create.add_argument(name)
    create.add_argument("--description", default="")
    edit = relation("edit", "curation.update_relation", "change a relation; `show` gives its id")
    edit.add_argument("relation", metavar="ID")
    edit.add_argument("--type")
    edit.add_argument("--description")
    relation("delete", "curation.delete_relation", "delete a relation").add_argument("relation", metavar="ID")

    merge = add("merge", "curation.merge", "make entities one; the first keeps its name")
    merge.add_argument("survivor")
    merge.add_argument("others", nargs="+", metavar="other")
    split = add("split", "curation.split", "give what some documents say of an entity an entity of its own")
    split.add_argument("entity")
    split.add_argument("documents", nargs="+", metavar="DOCUMENT")
    split.add_argument("--name", help="of the new entity")
    suggest = add("suggestions", "curation.suggestions", "entities that may be one thing", json=True)
    suggest.add_argument("entity", nargs="?")
    suggest.add_argument("--limit", type=_positive, default=20)
    dismiss = add("dismiss", "curation.dismiss", "turn a suggested merge down")
    dismiss.add_argument("first")
    dismiss.add_argument("second")
    add("edits", "curation.edits", "list your edits", json=True)
    add("undo", "curation.undo", "undo an edit").add_argument("edit", metavar="ID")


def _transfer(add: AddCommand) -> None:
    export = add("export", "transfer.export", "write the graph out")
    export.add_argument("--format", choices=["json", "graphml", "csv", "jsonld", "html"], default="json")
    export.add_argument("--output", "-o", metavar="FILE", help="standard output if not given")
    add("backup", "transfer.backup", "write a whole workspace, edits included, to a file").add_argument("file")
    add("import", "transfer.restore", "read a backup into an empty workspace").add_argument("file")
    add("reindex", "transfer.reindex", "embed every entity again; nothing is extracted")


def _serving(add: AddCommand) -> None:
    up = add("up", "serving.up", "start a broker, the six services and the gateway", scoped=False)
    up.add_argument("--nats-port", type=_positive, metavar="PORT", help="of the broker; 4222 if that is free")
    add("run", "serving.run", "run one replica of one service", scoped=False).add_argument("service", choices=SERVICES)
    add("serve", "serving.serve", "serve the explorer and the HTTP API, with or without a broker", scoped=False)
    mcp = add("mcp", "serving.mcp", "serve MCP on standard input and output")
    mcp.add_argument("--http", action="store_true", help="serve streamable HTTP instead")
    add("status", "serving.status", "backlog and replicas of each stage, and stuck documents", scoped=False, json=True)


def _setup(add: AddCommand, commands_of: Callable[..., AddCommand]) -> None:
    domains = add("domains", "domains.listing", "list the domains, show one, or explain a detection", scoped=False)
    domain = commands_of(domains, required=False)
    domain("list", "domains.listing", "list the domains", scoped=False)
    show = domain("show", "domains.show", "a domain's types, relations and rules", scoped=False, json=True)
    show.add_argument("name", metavar="NAME|FILE")
    detect = domain("detect", "domains.detect", "which domain a file gets, and why", scoped=False)
    detect.add_argument("paths", nargs="+", metavar="PATH")
    add("doctor", "doctor.doctor", "check each configured part and say what to change")
    add("settings", "setup.settings", "list every setting with its value", scoped=False)
    add("asyncapi", "setup.asyncapi", "print the AsyncAPI document of the subjects", scoped=False)
