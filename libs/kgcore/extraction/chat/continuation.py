"""Plans the calls of one pass over a group, until every sentence is read or no call can help. It does no I/O.

- An answer that the model finished covers all the sentences of its prompt.
- After a cut or aborted answer, the next prompt asks for the rest and lists what was already found.
- If that brings nothing new, the sentence at which the model is stuck is left unread, and the others are asked for.
- The sentences are split in two if the prompt is too long, or if the answer does not show how far it got.
- An answer with no usable record in it is asked for once more.
- If the answers together seem to have overlooked names that the group evidently holds, the rest is asked for, once.
"""

from collections import deque

from kgcore.errors import Problem
from kgcore.extraction.chat.task import ParseResult, PromptScope, Task
from kgcore.llm.chat import Completion, Message

# One pass over one group pays for at most this many calls, and for this many that are wholly or partly wasted.
MOST_CALLS = 32
MOST_WASTED_CALLS = 4


class Continuation:
    def __init__(self, task: Task) -> None:
        self._task, self._whole = task, range(len(task.group.sentences))
        self._pending = deque([PromptScope(self._whole)] if self._whole else [])
        self._names_checked = False
        self._calls = self._wasted = 0
        self.unread: Problem | None = None

    def prompt(self) -> list[Message] | None:
        """Returns the next prompt, or None when there is nothing left to ask."""
        if not (self._pending or self.unread or self._names_checked):
            self._names_checked = True
            if missed := self._task.missed_names():
                self._pending.append(PromptScope(self._whole, missed=missed))
        return self._task.prompt(self._pending[0]) if self._pending else None

    def take(self, outcome: Completion | Problem, *, paid: bool) -> bool:
        """Takes the answer, or the reason why the prompt was too long. Returns whether it was of any use."""
        scope = self._pending[0]
        result = self._task.parse(scope, outcome) if isinstance(outcome, Completion) else ParseResult(problem=outcome)
        self._pending.popleft()
        # The group was read before its missed names were asked for, so a bad answer to that leaves nothing unread.
        if result.problem is None or (scope.missed and (result.looped or not result.progress)):
            return True
        follow_ups, skips = _follow_ups(scope, result)
        self._pending.extendleft(reversed(follow_ups))
        if skips:
            self.unread = self.unread or result.problem
        if paid:
            self._calls += 1
            self._wasted += skips or (isinstance(outcome, Completion) and _is_wasted(scope, result))
        if self._pending and (self._calls >= MOST_CALLS or self._wasted >= MOST_WASTED_CALLS):
            self.give_up(result.problem)
        return result.progress

    def give_up(self, problem: Problem) -> None:
        self._pending.clear()
        self.unread = problem


def _follow_ups(scope: PromptScope, result: ParseResult) -> tuple[list[PromptScope], bool]:
    """Returns the prompts that follow an incomplete answer, and whether they leave any sentence unread."""
    shown = scope.sentences
    if result.unparsable:
        return ([], True) if scope.reminder else ([PromptScope(shown, reminder=True)], False)
    if result.resume is not None and (result.progress or result.resume > shown.start):
        return [PromptScope(range(result.resume, shown.stop))], False
    if len(shown) == 1:
        return [], True
    cut = 1 if result.reached else len(shown) // 2
    return [PromptScope(shown[:cut]), PromptScope(shown[cut:])], False


def _is_wasted(scope: PromptScope, result: ParseResult) -> bool:
    advanced = result.resume is not None and result.resume > scope.sentences.start
    return not result.progress or (result.looped and not advanced)
