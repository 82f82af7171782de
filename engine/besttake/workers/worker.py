"""One device's work. It lives in a process of its own, where the coordinator's calls come on any thread.

One thread drives the device, and does nothing else. Others decode clips before they go to the device,
and check, trim and encode the takes that come from it.
"""

import gc
import math
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from numbers import Real
from typing import Any, TypeVar, cast

import numpy as np
from cachetools import LRUCache

from besttake.audio.encode import from_bytes
from besttake.audio.sound import Audio
from besttake.engines.inputs import cap_s
from besttake.engines.protocol import LearningRequest, Request, RollingEngine, VoiceLearner
from besttake.errors import (
    BesttakeError,
    CacheTooLargeError,
    NoRoomError,
    WorkerDiedError,
    describe,
    is_out_of_memory,
)
from besttake.judges.protocol import JudgeSpec, unit_length
from besttake.metrics.score import BEST_MOS, WORST_MOS
from besttake.models.batches import Batcher
from besttake.models.budgets import HasFastPath
from besttake.models.devices import finish_queued_work, free_bytes, release_memory
from besttake.models.library_logs import log_traceback, quieten_libraries
from besttake.text.duration import spoken_seconds
from besttake.workers.loaded import LoadedModels
from besttake.workers.protocol import (
    MOS_FORMAT,
    Batch,
    Capacity,
    EncodedTake,
    MemoryPlan,
    ModelToLoad,
    Stage,
    StoredClip,
    WorkerOutput,
)
from besttake.workers.synthesis import (
    SpeakAdapter,
    is_device_fault,
    postprocess,
    reference_keys,
    with_references,
)

T = TypeVar("T")
Postprocessing = dict[str, Future[tuple[EncodedTake, Audio | None]]]

CALLS_AT_ONCE = 8
REFERENCE_BYTES = 256 << 20
AUDIO_THREADS = 4
EMBEDDED_SHARE = 16
"""While an engine is full, its takes are embedded together once 1/16 of its slots have finished."""
FEWEST_TURNS = 1 / 8
"""The turns that an engine with any work gets, for each turn of a full one."""
HEARTBEAT_S = 1
"""How often a worker that has no results yet says that it has made progress."""
MOST_STEPS_PER_S = 50
"""Of a take's cap. An engine that has taken more with no take ending is not making progress."""


@dataclass
class _BusyEngine:
    """An engine, for as long as it has takes to make. Only the device's thread touches it."""

    model: RollingEngine | SpeakAdapter
    slots: int
    speaker_judge: str | None = None
    speed: float = 1.0
    pending: dict[str, str] = field(default_factory=dict)
    """What each is to say."""
    ended: Postprocessing = field(default_factory=dict)
    turns: float = 0.0
    idle_steps: int = 0
    """Since a take was last added or ended."""
    idle_since: float = 0.0

    @property
    def fullness(self) -> float:
        return min(max(len(self.pending) / self.slots, FEWEST_TURNS), 1)

    def note_change(self) -> None:
        self.idle_steps, self.idle_since = 0, time.monotonic()

    def is_overdue(self) -> bool:
        """Whether a take should have ended by now, both by the steps taken and by the speech in hand."""
        texts = self.pending.values()
        most_steps = MOST_STEPS_PER_S * max(map(cap_s, texts), default=0)
        idle_s = time.monotonic() - self.idle_since
        return self.idle_steps > most_steps and idle_s > sum(map(spoken_seconds, texts))


class Worker:
    def __init__(self, device: str) -> None:
        self.device = device
        self._models = LoadedModels(device, self._warn)
        self._busy: dict[str, _BusyEngine] = {}
        self._references: LRUCache[str, Audio] = LRUCache(REFERENCE_BYTES, lambda audio: audio.samples.nbytes)
        self._device_thread = ThreadPoolExecutor(1)
        self._audio_threads = ThreadPoolExecutor(AUDIO_THREADS)
        self._batch_threads = ThreadPoolExecutor(CALLS_AT_ONCE)
        self._has_output = threading.Condition()
        self._output = WorkerOutput()
        self._has_progressed = False
        self._failure: BaseException | None = None

    def call(self, method: str, *arguments: Any) -> Any:
        """The way in. A failure that nobody foresaw ends the worker, and a fresh one tries again."""
        try:
            return getattr(self, method)(*arguments)
        except Exception as error:
            raise self._classify(error) from error

    def free_bytes(self) -> int:
        return self._device_thread.submit(free_bytes, self.device).result()

    def load(self, wanted: Mapping[str, ModelToLoad], memory: MemoryPlan) -> dict[str, Capacity]:
        return self._device_thread.submit(self._models.hold, wanted, memory).result()

    def submit(self, batch: Batch) -> set[str]:
        """Start the batch, or return the keys of the reference audio that has to be sent first."""
        if batch.stage is Stage.SYNTHESISE:
            needed = {key for request in batch.items.values() for key in reference_keys(request)}
            audio = {key: self._references[key] for key in needed if key in self._references}
            audio |= batch.references
            if needed - audio.keys():
                return needed - audio.keys()
            self._references.update(batch.references)
            requests = {ticket: with_references(each, audio) for ticket, each in batch.items.items()}
            self._start(self._device_thread, self._add, replace(batch, items=requests))
        else:
            self._start(self._batch_threads, self._run, batch)
        return set()

    def collect(self) -> WorkerOutput:
        """Wait for results or other progress. What was finished before a failure is returned first."""
        with self._has_output:
            while not (self._output.results or self._output.activity or self._failure):
                if not self._has_output.wait(HEARTBEAT_S) and self._has_progressed:
                    break
            if self._failure and not self._output.results:
                raise self._failure
            output, self._output, self._has_progressed = self._output, WorkerOutput(), False
        return output

    def fast_path_errors(self) -> dict[str, float]:
        return {
            each.spec.name: self._device_thread.submit(each.model.fast_path_error).result()
            for each in self._models.values()
            if isinstance(each.model, HasFastPath)
        }

    def _run(self, batch: Batch) -> None:
        model, items = self._models[batch.model_id].model, list(batch.items.values())
        results: Sequence[object]
        match batch.stage:
            case Stage.EMBED:
                results = self._embed(batch.model_id, items)
            case Stage.TRANSCRIBE:
                transcribe = partial(model.transcribe, language=batch.language)
                texts = self._judge(batch.stage, batch.model_id, transcribe, items)
                if not all(isinstance(text, str) for text in texts):
                    raise self._bad_output(batch.model_id, "a string")
                results = [text.encode() for text in texts]
            case Stage.LEARN:
                results = [self._on_device(batch.stage, partial(self._learn, model, each)) for each in items]
            case Stage.RATE:
                results = self._rate(batch.model_id, items)
            case Stage.WATERMARK:
                takes = list(map(from_bytes, items))
                watermarked = self._on_device(batch.stage, lambda: list(map(model.apply, takes)))
                results = list(map(EncodedTake.of, watermarked))
        self._post(dict(zip(batch.items, results, strict=True)))

    def _learn(self, engine: VoiceLearner, request: LearningRequest) -> bytes:
        @lru_cache(1)  # The same share again is no progress.
        def report(share: float) -> None:
            with self._has_output:
                self._output.activity = f"learning the voice {request.name}", share
                self._has_output.notify_all()

        learnt = engine.learn(request, report)
        release_memory(self.device)
        return learnt

    def _add(self, batch: Batch) -> None:
        requests: Mapping[str, Request] = batch.items
        if batch.model_id not in self._busy:
            loaded = self._models[batch.model_id]
            model = loaded.model if loaded.is_rolling else SpeakAdapter(loaded, self.device)
            self._busy[batch.model_id] = _BusyEngine(model, loaded.slots)
            self._start(self._device_thread, self._step, batch.model_id)
        engine = self._busy[batch.model_id]
        engine.speaker_judge, engine.speed = batch.speaker_judge, batch.speed
        engine.pending |= {ticket: request.spoken for ticket, request in requests.items()}
        engine.note_change()
        self._timed(Stage.SYNTHESISE, partial(engine.model.add, requests))

    def _step(self, model_id: str) -> None:
        """Give an engine its turn, and queue its next behind whatever the judges have been given."""
        engine = self._busy[model_id]
        # A step costs much the same however few slots are in use, so an emptier engine has fewer turns.
        engine.turns += engine.fullness / max(other.fullness for other in self._busy.values())
        if engine.turns >= 1:
            engine.turns -= 1
            engine.idle_steps += 1
            for ticket, take in self._timed(Stage.SYNTHESISE, engine.model.step).items():
                if isinstance(take, Exception) and is_device_fault(take):
                    raise take
                spoken = engine.pending.pop(ticket)
                engine.ended[ticket] = self._audio_threads.submit(postprocess, take, spoken, engine.speed)
                engine.note_change()
            self._has_progressed = self._has_progressed or not engine.is_overdue()
        if len(engine.ended) > (engine.slots // EMBEDDED_SHARE if engine.fullness == 1 else 0):
            self._start(self._batch_threads, self._embed_and_post, engine.ended, engine.speaker_judge)
            engine.ended = {}
        if engine.pending:
            self._start(self._device_thread, self._step, model_id)
        else:
            del self._busy[model_id]

    def _embed_and_post(self, postprocessing: Postprocessing, speaker_judge: str | None) -> None:
        takes = {ticket: each.result()[0] for ticket, each in postprocessing.items()}
        clips = {ticket: clip for ticket, each in postprocessing.items() if (clip := each.result()[1])}
        try:
            if speaker_judge and clips:
                embeddings = self._embed(speaker_judge, list(clips.values()))
                for ticket, embedding in zip(clips, embeddings, strict=True):
                    takes[ticket] = replace(takes[ticket], embedding=embedding)
        except Exception as error:  # The takes are good, and must not be lost to the judge's failure.
            self._post(takes, error)
        else:
            self._post(takes)

    def _embed(self, model_id: str, clips: Sequence[Audio | StoredClip]) -> list[bytes]:
        embeddings = self._judge(Stage.EMBED, model_id, self._models[model_id].model.embed, clips)
        if any(np.squeeze(each).ndim != 1 for each in embeddings):
            raise self._bad_output(model_id, "one vector")
        return [unit_length(each).astype("<f4").tobytes() for each in embeddings]

    def _rate(self, model_id: str, clips: Sequence[StoredClip]) -> list[bytes]:
        scores = self._judge(Stage.RATE, model_id, self._models[model_id].model.predict_mos, clips)
        if not all(isinstance(each, Real) and math.isfinite(each) for each in scores):
            raise self._bad_output(model_id, "a number from 1 to 5")
        # A regression can overshoot its scale a little.
        return [MOS_FORMAT.pack(np.clip(each, WORST_MOS, BEST_MOS)) for each in scores]

    def _bad_output(self, model_id: str, wanted: str) -> BesttakeError:
        name = self._models[model_id].spec.name
        return BesttakeError(f"{name} should give {wanted} for each clip. Fix that judge, or choose another.")

    def _judge(
        self,
        stage: Stage,
        model_id: str,
        judge: Callable[[list[Audio]], list[T]],
        clips: Sequence[Audio | StoredClip],
    ) -> list[T]:
        spec = cast(JudgeSpec[Any], self._models[model_id].spec)

        def prepare(clip: Audio | StoredClip) -> Audio:
            audio = clip.decode() if isinstance(clip, StoredClip) else clip
            return audio.at_rate(spec.rate or audio.rate)

        prepared = list(self._audio_threads.map(prepare, clips))
        batcher = Batcher(len(clips), spec.name, self.device)
        verdicts = batcher.run([1] * len(clips), lambda batch: judge(prepared[batch]))
        # One that leaves the GPU alone must not keep it waiting.
        is_aside = spec.cpu_only and self.device != "cpu"
        results: list[T] = list(verdicts) if is_aside else self._on_device(stage, partial(list, verdicts))
        if len(results) != len(clips):
            raise self._bad_output(model_id, "a list with one result")
        return results

    def _on_device(self, stage: Stage, work: Callable[[], T]) -> T:
        def on_device_thread() -> T:
            if self._busy:
                # A step returns with its frames still queued on a card, and their time is the engine's.
                self._timed(Stage.SYNTHESISE, partial(finish_queued_work, self.device))
            result = self._timed(stage, work)
            self._has_progressed = True
            return result

        return self._device_thread.submit(on_device_thread).result()

    def _timed(self, stage: Stage, work: Callable[[], T]) -> T:
        if self._failure:
            raise WorkerDiedError("it has failed already")
        started = time.monotonic()
        result = work()
        with self._has_output:
            self._output.seconds[stage] = self._output.seconds.get(stage, 0) + time.monotonic() - started
        return result

    def _start(self, threads: ThreadPoolExecutor, work: Callable[..., None], *arguments: Any) -> None:
        def guarded() -> None:
            try:
                work(*arguments)
            except BaseException as error:  # The coordinator would otherwise wait for ever.
                self._post({}, error)

        threads.submit(guarded)

    def _post(self, results: Mapping[str, object], failure: BaseException | None = None) -> None:
        with self._has_output:
            self._output.results |= results
            self._failure = self._failure or (failure and self._classify(failure))
            self._has_output.notify_all()

    def _warn(self, message: str) -> None:
        with self._has_output:
            self._output.warnings.append(message)

    def _classify(self, error: BaseException) -> Exception:
        if not isinstance(error, BesttakeError | WorkerDiedError):
            if not is_out_of_memory(error):
                log_traceback(error)
                return WorkerDiedError(describe(error))
            error = NoRoomError(
                f"Memory ran out on {self.device}. Finished takes are kept: free some, or change --device."
            )
        if isinstance(error, NoRoomError) and any(each.cache_slots > 1 for each in self._models.values()):
            return CacheTooLargeError(*error.args)
        return error


def tune_process() -> None:
    """For a process that is a worker and nothing else."""
    quieten_libraries()
    gc.set_threshold(50_000)  # The usual 700 adds most of a second to importing torch and transformers.
    # The device's thread gives up the interpreter at every kernel, and would wait 5 ms to have it back.
    sys.setswitchinterval(0.0005)
