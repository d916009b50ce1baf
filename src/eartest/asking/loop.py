"""The one loop that asks a model, for runs and judges alike.

It draws errands from a work source, which is any iterable of them, until the source is used up or
a stop rule gives a reason to stop.
"""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from eartest.asking.dispatch import DEFAULT_RETRIES, Dispatcher
from eartest.audio.io import Seconds
from eartest.errors import EartestError
from eartest.models.interface import Backend, Reply, Request, RequestError
from eartest.models.tokens import Tokens
from eartest.progress import Advance

Result = TypeVar("Result")


class Errand(ABC, Generic[Result]):
    """Work that takes one request or several in a row, such as all the repeats of one item."""

    key: str = ""
    """What it is about, for a stop rule to know it by."""

    @property
    @abstractmethod
    def owed(self) -> int:
        """How many results it has still to store. It is done at 0."""

    def prepare(self) -> None:
        """Do slow work, such as mixing audio. It runs ahead of the asking, on another thread."""

    @abstractmethod
    def next_request(self) -> Request: ...

    @abstractmethod
    def receive(self, replies: Sequence[Reply], seconds: Seconds) -> Sequence[Result]:
        """Take the replies to `next_request`, store whatever they complete, and return that."""

    def record_billed_try(self, error: RequestError) -> None:
        """A try has failed and cost `error.tokens`. It may be tried again."""

    def record_failure(self, error: EartestError) -> None:
        """Its preparation or a request has failed for good, and it will not be asked again."""


class StopRule(ABC, Generic[Result]):
    """Decides, from the results so far, when to start no more requests."""

    @abstractmethod
    def observe(self, results: Sequence[Result]) -> None:
        """Take note of one or more results, which are stored already.

        They come in the order in which they arrive, and a failed request brings none. The loop
        never makes two calls at once.
        """

    def observe_billed_try(self, tokens: Tokens) -> None:
        """Take note of tokens that were billed for a try that brought no result."""

    def observe_failure(self, errand: Errand[Result]) -> None:
        """Take note of an errand that has been given up."""

    @abstractmethod
    def reason_to_stop(self) -> str | None:
        """A sentence for the user, or None to go on."""


@dataclass
class Ending:
    """How the loop ended."""

    stored: int = 0
    rule_reason: str | None = None
    """What a stop rule said, if one stopped it."""
    error: BaseException | None = None
    """What broke it off, if anything did. This may be a KeyboardInterrupt."""
    last_failure: str | None = None
    """Why the last errand to fail did so."""

    def raise_unless_scorable(self, earlier_results: int) -> None:
        """A model's error is only reported if there are results to show. Any other is raised."""
        if self.error is None:
            return
        if not isinstance(self.error, EartestError) or earlier_results + self.stored == 0:
            raise self.error


def ask_all(
    backend: Backend,
    source: Iterable[Errand[Result]],
    *,
    stop_rules: Sequence[StopRule[Result]] = (),
    retries: int = DEFAULT_RETRIES,
    advance: Advance,
    show_progress: bool = False,
) -> Ending:
    """Carry out errands on a started back end. `advance` counts results, stored or given up."""
    return _Loop(Dispatcher(backend, retries, show_progress), stop_rules, advance).run(source)


class _Loop(Generic[Result]):
    def __init__(
        self, dispatcher: Dispatcher, stop_rules: Sequence[StopRule[Result]], advance: Advance
    ) -> None:
        self._dispatcher = dispatcher
        self._stop_rules = stop_rules
        self._advance = advance
        self._ending = Ending()
        self._storing = threading.Lock()

    def run(self, source: Iterable[Errand[Result]]) -> Ending:
        self._consult_rules()  # Earlier parts of a run may be reason enough.
        if not self._dispatcher.stopping:
            self._dispatcher.run(self._prepared(source), self._carry_out)
        self._ending.error = self._dispatcher.error
        return self._ending

    def _prepared(self, source: Iterable[Errand[Result]]) -> Iterator[Errand[Result]]:
        for errand in source:
            try:
                errand.prepare()
            except EartestError as error:
                self._give_up(errand, error)
                self._dispatcher.note_failure(error)
                if self._dispatcher.stopping:
                    return
            else:
                yield errand

    def _carry_out(self, batch: list[Errand[Result]]) -> None:
        """Ask for each errand's next request, round after round, until all are done."""
        while batch and not self._dispatcher.stopping:
            requests = [errand.next_request() for errand in batch]
            responses = self._dispatcher.ask(requests, partial(self._book, batch[0]))
            unfinished = []
            for errand, response in zip(batch, responses, strict=True):
                if isinstance(response, RequestError):
                    self._give_up(errand, response)
                elif response:
                    self._deliver(errand, response.replies, response.seconds)
                    if errand.owed:
                        unfinished.append(errand)
            batch = unfinished

    def _deliver(self, errand: Errand[Result], replies: list[Reply], seconds: Seconds) -> None:
        with self._storing:
            results = errand.receive(replies, seconds)
            if not results:
                return
            self._ending.stored += len(results)
            self._advance(len(results))
            for rule in self._stop_rules:
                rule.observe(results)
            self._consult_rules()

    def _book(self, errand: Errand[Result], error: RequestError) -> None:
        with self._storing:
            errand.record_billed_try(error)
            for rule in self._stop_rules:
                rule.observe_billed_try(error.tokens or Tokens())
            self._consult_rules()

    def _give_up(self, errand: Errand[Result], error: EartestError) -> None:
        with self._storing:
            self._ending.last_failure = str(error)
            errand.record_failure(error)
            self._advance(errand.owed)
            for rule in self._stop_rules:
                rule.observe_failure(errand)
            self._consult_rules()

    def _consult_rules(self) -> None:
        for rule in self._stop_rules:
            if reason := rule.reason_to_stop():
                self._ending.rule_reason = reason
                self._dispatcher.stop()
                return
