"""The kinds of work that go to the workers, and how each one's results reach the store."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

from besttake.audio.sound import Audio
from besttake.engines.protocol import EngineSpec
from besttake.errors import BesttakeError
from besttake.keys import content_key
from besttake.run.tally import Tally
from besttake.search.sentences import SENTENCES
from besttake.store.takes import TakeStore
from besttake.takes import Flag
from besttake.weights import Model
from besttake.workers.lanes import Lane
from besttake.workers.link import Link
from besttake.workers.messages import Cue, MadeTake, StoredClip, Wanted

JUDGE_BATCH = 16
MAX_FAILURES = 8
"""In a row, after which the engine is at fault. A user's text counts once, since the fault may be its own."""
_AUDITION_SENTENCES = frozenset(chain(*SENTENCES.values()))

Subject = Callable[[], Audio | StoredClip]
"""What a judge is to hear. A slice's samples are not read until then."""


@dataclass(frozen=True)
class Commission:
    cue: Cue
    reference: Callable[[str], Audio]
    """From a key in the cue to its audio."""


class Speaking(Lane[Commission, MadeTake]):
    stage = "speak"

    def __init__(
        self,
        engine: EngineSpec,
        model: Model,
        store: TakeStore,
        tally: Tally,
        company: Collection["Speaking"],
    ) -> None:
        """`company` is every engine's lane for the language, this one included."""
        super().__init__(model)
        self._company = company
        self._engine, self._store, self._tally = engine, store, tally
        self._failures: set[str] = set()

    def batch_size(self, device: str) -> int:
        return self._engine.batch_size(device)

    async def send(self, link: Link, items: Sequence[Commission]) -> Sequence[MadeTake]:
        cues = [item.cue for item in items]
        answer = await link.call("speak", self.slot, cues, {})
        if isinstance(answer, Wanted):
            owners = {key: item for item in items for key in (item.cue.slice_key, item.cue.voice_key)}
            answer = await link.call(
                "speak", self.slot, cues, {key: owners[key].reference(key) for key in answer.keys}
            )
        return answer

    def keep(self, results: Mapping[str, MadeTake]) -> None:
        _add(self._store, results)
        for key, made in results.items():
            spoken = self.unfinished[key].item.cue.spoken
            self._tally.count_made(key, spoken)
            self._note_outcome(key if spoken in _AUDITION_SENTENCES else spoken, made.error)

    def give_up(self, cause: str) -> MadeTake:
        return MadeTake(Flag.ERROR, error=f"it kills the worker: {cause}")

    def _note_outcome(self, attempt: str, error: str) -> None:
        if not error:
            self._failures.clear()
            return
        self._tally.warn(f"{self._engine.name} failed on a take: {error}")
        self._failures.add(attempt)
        # While any engine works, the search moves the takes to it.
        if all(len(lane._failures) >= MAX_FAILURES for lane in self._company):
            raise BesttakeError(
                f"{self._engine.name} fails on every take ({error}). "
                "Finished takes are kept: mend the cause and repeat the command."
            )


class Marking(Lane[bytes, MadeTake]):
    stage = "mark"

    def __init__(self, model: Model, store: TakeStore) -> None:
        super().__init__(model)
        self._store = store

    def batch_size(self, device: str) -> int:
        return JUDGE_BATCH

    async def send(self, link: Link, items: Sequence[bytes]) -> Sequence[MadeTake]:
        return await link.call("mark", self.slot, items)

    def keep(self, results: Mapping[str, MadeTake]) -> None:
        _add(self._store, results)

    def give_up(self, cause: str) -> MadeTake:
        raise BesttakeError(
            f"The watermark keeps failing ({cause}), and no line is written without it. "
            "Finished takes are kept: mend the cause and repeat the command."
        )


def _add(store: TakeStore, results: Mapping[str, MadeTake]) -> None:
    store.add({key: (made.flag, made.flac, made.seconds) for key, made in results.items()})


class Judging(Lane[Subject, bytes]):
    """Embeddings and transcripts are stored raw, so a new weight or new crops need no model."""

    def __init__(self, model: Model, judge: str, store: TakeStore) -> None:
        super().__init__(model)
        self._judge, self._store = judge, store

    def verdict(self, key: str) -> bytes | None:
        return self._store.verdict(self._judge, key)

    def keep(self, results: Mapping[str, bytes]) -> None:
        self._store.add_verdicts(self._judge, results)

    def give_up(self, cause: str) -> bytes:
        raise BesttakeError(
            f"{self.model.spec.name} keeps failing ({cause}), and a take cannot pass unjudged. "
            "Finished takes are kept: mend the cause and repeat the command."
        )


class Comparing(Judging):
    stage = "compare"

    def __init__(self, model: Model, store: TakeStore) -> None:
        super().__init__(model, model.key, store)

    def batch_size(self, device: str) -> int:
        return JUDGE_BATCH

    async def send(self, link: Link, items: Sequence[Subject]) -> Sequence[bytes]:
        return await link.call("compare", self.slot, [subject() for subject in items])


class Hearing(Judging):
    stage = "hear"

    def __init__(self, model: Model, language: str | None, store: TakeStore, tally: Tally) -> None:
        super().__init__(model, content_key(model.key, language), store)
        self._language, self._tally = language, tally

    def batch_size(self, device: str) -> int:
        # A CPU gains nothing from a batch, and would only need more memory.
        return 1 if device == "cpu" else JUDGE_BATCH

    async def send(self, link: Link, items: Sequence[Subject]) -> Sequence[bytes]:
        return await link.call("hear", self.slot, [subject() for subject in items], self._language)

    def keep(self, results: Mapping[str, bytes]) -> None:
        super().keep(results)
        self._tally.transcripts_made += len(results)
