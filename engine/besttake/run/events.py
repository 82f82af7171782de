"""What a run tells its caller as it goes. The library prints nothing."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Started:
    """Every check has passed, and work begins."""


@dataclass(frozen=True)
class Warned:
    message: str


@dataclass(frozen=True)
class Progressed:
    activity: str
    takes_done: int
    """Of the plan's takes, whether made or found in the store."""
    is_replay: bool
    """Whether everything so far has come from the store."""


Event = Started | Warned | Progressed
OnEvent = Callable[[Event], None]
