"""Commands that estimate what a run would cost, and that score its results."""

from typing import TYPE_CHECKING, Annotated

import msgspec

from kgcore.evaluation.questions import holds_questions
from kgcore.model.findings import Usage
from kgcore.model.run import Help, Options
from kgstream.cli.commands.extract import Files
from kgstream.cli.output.progress_bars import Bars
from kgstream.cli.output.results import describe_usage
from kgstream.cli.output.terminal import counted, say, say_json, table, warn
from kgstream.cli.parser import Graph, Json, command

if TYPE_CHECKING:
    from kgcore.evaluation.scoring import Counts


@command()
async def estimate(
    graph: Graph,
    files: Files,
    *,
    options: Options,
    prompt_price: Annotated[float | None, Help("per million prompt tokens", "P")] = None,
    completion_price: Annotated[float | None, Help("per million completion tokens", "P")] = None,
    json: Json = False,
) -> bool:
    """Estimate calls, tokens and cost, with no model call."""
    usages, skipped = await graph.estimate_each(files.read(graph, options))
    for one in skipped:
        warn(f"{one.document or '(no id)'}: {one.error.message}")
    total = sum(usages.values(), Usage())
    priced = prompt_price is not None or completion_price is not None

    def figures(usage: Usage) -> dict[str, float]:
        counts = {name: getattr(usage, name) for name in ("calls", "saved_calls", "prompt_tokens", "completion_tokens")}
        prices = usage.prompt_tokens * (prompt_price or 0) + usage.completion_tokens * (completion_price or 0)
        return counts | ({"cost": round(prices / 1e6, 4)} if priced else {})

    if json:
        say_json({"documents": {id: figures(usage) for id, usage in usages.items()}, **figures(total)})
    elif usages:
        rows = [*usages.items(), *([("total", total)] if len(usages) > 1 else [])]
        header = ["document", *(name.replace("_", " ") for name in figures(total))]
        table(header, ([id, *(f"{value:,}" for value in figures(usage).values())] for id, usage in rows))
        warn("Tokens are estimated without the model's tokenizer. Asking again after a cut answer adds calls.")
    return not skipped


@command("eval")
async def evaluate(
    graph: Graph,
    gold: Annotated[str, Help(metavar="FILE")],
    *,
    skip: Annotated[int | None, Help("leave out the first N documents", "N")] = None,
    limit: Annotated[int | None, Help("score at most N documents", "N")] = None,
    options: Options,
    json: Json = False,
) -> bool:
    """Score extraction against gold documents, or retrieval against questions."""
    selection = slice(skip, limit and (skip or 0) + limit)
    if holds_questions(gold):
        return await _score_retrieval(graph, gold, selection, json=json)
    with Bars("documents") as bars:
        result = await graph.evaluate(gold, selection, options, lambda *counts: bars.update("", gold, *counts))
    scores, incomplete, usage = result.scores, result.incomplete, result.usage
    levels = {name: getattr(scores, name) for name in ("entities", "typed_entities", "relations", "open_relations")}
    if json:
        figures = {name: _figures(counts) for name, counts in levels.items()}
        say_json({"documents": scores.documents, "incomplete": incomplete, **figures, "usage": usage})
    else:
        rows = ([name.replace("_", " "), *_figures(counts).values()] for name, counts in levels.items())
        table(["", "precision", "recall", "F1", "correct", "found", "gold"], rows)
        say(f"{counted(scores.documents, 'document')}, {incomplete} incomplete; {describe_usage(usage)}")
    return not incomplete


async def _score_retrieval(graph: Graph, questions: str, selection: slice, *, json: bool) -> bool:
    scores = await graph.evaluate_retrieval(questions, selection)
    if json:
        say_json(scores)
    else:
        figures = scores.questions, scores.recall_at_2, scores.recall_at_5, scores.complete_at_5
        table(["questions", "recall at 2", "recall at 5", "all found at 5"], [figures])
    if scores.absent:
        warn(f"The graph lacks {counted(len(scores.absent), 'gold document')}, such as {scores.absent[0]!r}.")
    return not scores.absent


def _figures(counts: "Counts") -> dict[str, float]:
    ratios = {name: round(getattr(counts, name), 3) for name in ("precision", "recall", "f1")}
    return ratios | msgspec.structs.asdict(counts)
