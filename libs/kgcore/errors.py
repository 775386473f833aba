"""Failures, typed by what the caller should do about them. Messages are plain and never hold a secret."""

import msgspec


class Problem(msgspec.Struct, frozen=True):
    """A failure as events, reports and the HTTP API carry it."""

    code: str
    message: str

    @property
    def stopped(self) -> bool:
        """Whether the user ended the run, by cancelling, removing or purging its document."""
        return self.code in ("cancelled", "removed") or self.purged

    @property
    def purged(self) -> bool:
        return self.code == "purged"


class KgError(Exception):
    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.problem = Problem(code, message)

    @classmethod
    def of(cls, problem: Problem) -> "KgError":
        """Makes an error again of a problem that was passed on as a value, with the type that its code implies."""
        return (TooLarge if problem.code == "too_large" else cls)(problem.code, problem.message)

    def __str__(self) -> str:
        return self.problem.message


class Rejected(KgError):
    """Never retry: this input (a document, a group, an edit) fails the same way every time."""


class NotFound(Rejected):
    """No such document, entity, relation or edit. The message lists near matches."""


class Conflict(Rejected):
    """The request is well formed, but ambiguous or at odds with what is stored."""


class Gone(Rejected):
    """What is asked for is no longer kept."""


class TooLarge(Rejected):
    """The input is past a stated limit."""


class Transient(KgError):
    """Retry later: this attempt failed and counts against the job's attempts."""


class Unavailable(KgError):
    """A part that every job needs is down or misconfigured; the message names the setting.

    Commands stop with it. Services wait without using up attempts, and go on when the part is back.
    """


class EmbedderChanged(Unavailable):
    """The workspace was indexed with another embedder than the configured one."""


def internal_problem(error: BaseException) -> Problem:
    """For a fault of our own. Its text could hold a document's words or a secret, so only the log gets that."""
    return Problem("internal_error", f"An internal error ({type(error).__name__}) stopped this; the log has details.")


def check_format(what: str, found: int, newest: int) -> None:
    """Refuses stored data that a later release wrote."""
    if found > newest:
        message = f"{what} has format {found}, and this kgstream reads up to {newest}. Upgrade kgstream."
        raise Unavailable("newer_format", message)
