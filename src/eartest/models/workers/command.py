"""A model in a process of its own, which may be in any language or environment."""

import os
import queue
import shlex
import shutil
import threading
import uuid
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

from eartest.audio.io import Seconds
from eartest.models.identity import source_hash
from eartest.models.interface import Backend, FatalModelError, Reply, Request, RequestError
from eartest.models.options import AUDIO_LIMITS, ModelOptions
from eartest.models.workers.messages import (
    VERSION,
    Handshake,
    Response,
    checked,
    request_message,
)
from eartest.models.workers.process import Message, WorkerExitedError, WorkerProcess
from eartest.models.workers.redaction import Redactor, words_of
from eartest.notes import Note, tell

# Loading may take this many times --timeout, since it may include downloading the weights.
_LOADING_TIMEOUTS = 60
_QUIET_LOADING: Seconds = 60
_HANDSHAKE = f'{{"eartest_worker": {VERSION}}}'
_SCRIPTS = (".py", ".sh", ".js", ".mjs", ".ts", ".rb", ".pl", ".jl", ".R")
_RAISE_TIMEOUT = "If it needs longer, raise --timeout"


class CommandModel(Backend):
    """A pool of `concurrency` worker processes. Each takes one request at a time."""

    option_names = AUDIO_LIMITS | {"concurrency", "timeout"}

    def __init__(self, command: str | Sequence[str], options: ModelOptions | None = None) -> None:
        self._command = words_of(command)
        self._options = options or ModelOptions()
        self._redactor = Redactor(self._command)
        self.name = f"command:{shlex.join(self._redactor.command)}"
        self.concurrency = self._options.concurrency or 1
        self.keeps_seconds = self._options.keeps_seconds
        self.max_clips = self._options.max_clips
        self._starting = threading.Lock()
        self._launching = threading.Lock()
        self._workers: dict[int, WorkerProcess] = {}
        # The indexes of the workers that are free. None unless the pool is started.
        self._idle: queue.Queue[int] | None = None
        # Why the pool takes no more requests.
        self._failure: str | None = None

    def whereabouts(self) -> dict[str, str]:
        """Only scripts count, since any other file that it names may be one that it writes."""
        named = [Path(word) for word in self._command]
        scripts = [(path, path.parent) for path in named if path.suffix in _SCRIPTS]
        if (found := shutil.which(self._command[0])) and _is_script(program := Path(found)):
            scripts.append((program, program.parent))
        for flag, module in pairwise(self._command):
            if flag == "-m":
                folder = Path(*module.split("."))
                scripts += [(Path(f"{folder}.py"), Path()), (folder / "__main__.py", Path())]
        hashes = [source_hash(*script) for script in scripts if os.path.isfile(script[0])]  # noqa: PTH113
        return {"source": " ".join(hashes)} if hashes else {}

    def start(self) -> None:
        if self._idle is None:
            # Only this call, and not a late request, opens a closed model again.
            self._failure = None
        self._idle_workers()

    def close(self) -> None:
        with self._launching:
            self._failure = self._failure or f"{self.name} was closed."
            workers = list(self._workers.values())
            self._workers = {}
            self._idle = None
        for worker in workers:
            worker.close_input()
        for worker in workers:
            worker.end()

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        idle = self._idle_workers()
        index = idle.get()
        try:
            return [self._ask(index, request) for request in requests]
        except FatalModelError as error:
            # Requests that follow get the first reason, and start nothing.
            self._failure = self._failure or str(error)
            raise
        finally:
            idle.put(index)

    def _idle_workers(self) -> queue.Queue[int]:
        """Starts the pool if it has not started."""
        with self._starting:
            if self._idle is not None:
                return self._idle
            limits = self._launch_all()
            self.keeps_seconds = self._options.keeps_seconds or limits.keeps_seconds
            self.max_clips = self._options.max_clips or limits.max_clips
            self.takes_text_alone = limits.takes_text_alone
            self._idle = queue.Queue()
            for index in range(self.concurrency):
                self._idle.put(index)
            return self._idle

    def _launch_all(self) -> Handshake:
        """The workers load side by side, and must all send the same handshake."""
        try:
            workers = [self._launch(index) for index in range(self.concurrency)]
            first, *others = [self._handshake(worker) for worker in workers]
            if any(handshake != first for handshake in others):
                raise FatalModelError(f"The workers of {self.name} report different limits.")
        except BaseException as error:
            self._failure = str(error)
            self.close()
            raise
        return first

    def _worker(self, index: int) -> WorkerProcess:
        """The worker at `index`, started anew if the last one there timed out."""
        worker = self._workers.get(index)
        if self._failure:
            raise FatalModelError(self._failure)
        if worker is None:
            worker = self._launch(index)
            self._handshake(worker)
        return worker

    def _launch(self, index: int) -> WorkerProcess:
        environment = {"PYTHONUNBUFFERED": "1", "EARTEST_WORKER_INDEX": str(index)}
        with self._launching:
            if self._failure:
                raise FatalModelError(self._failure)
            try:
                self._workers[index] = WorkerProcess(self._command, environment, self._redactor)
            except OSError as error:
                program = self._redactor.command[0]
                raise FatalModelError(
                    f"Cannot run {program}: {error.strerror}. No shell reads the command."
                ) from None
            return self._workers[index]

    def _handshake(self, worker: WorkerProcess) -> Handshake:
        limit = _LOADING_TIMEOUTS * self._options.timeout
        try:
            message = self._await_handshake(worker, limit)
        except TimeoutError:
            worker.end(grace=0)
            problem = f"did not print {_HANDSHAKE} within {limit:g} s. {_RAISE_TIMEOUT}"
            raise FatalModelError(self._report(worker, problem)) from None
        if (version := message["eartest_worker"]) != VERSION:
            raise FatalModelError(
                f"{self.name} speaks version {version!r} of the message format, "
                f"and eartest {VERSION}."
            )
        return checked(Handshake, message, f"{self.name} sent a faulty handshake")

    def _await_handshake(self, worker: WorkerProcess, limit: Seconds) -> Message:
        if limit > _QUIET_LOADING:
            try:
                return self._receive(worker, key="eartest_worker", timeout=_QUIET_LOADING)
            except TimeoutError:
                tell(Note(f"Still waiting for {self.name} to load and print {_HANDSHAKE}."))
                limit -= _QUIET_LOADING
        return self._receive(worker, key="eartest_worker", timeout=limit)

    def _ask(self, index: int, request: Request) -> list[Reply]:
        worker = self._worker(index)
        request_id = uuid.uuid4().hex
        timeout = self._options.timeout
        with TemporaryDirectory(prefix="eartest-", ignore_cleanup_errors=True) as folder:
            worker.send(request_message(request, request_id, Path(folder)))
            try:
                message = self._receive(worker, key="reply_to", value=request_id, timeout=timeout)
            except TimeoutError:
                # It may never come back, and the next request would wait behind this one.
                worker.end(grace=0)
                self._workers.pop(index, None)
                problem = f"sent no reply within {timeout:g} s. {_RAISE_TIMEOUT}"
                raise RequestError(self._report(worker, problem)) from None
            # A worker may have put its speech in the folder.
            return self._read_replies(message, wanted=request.n)

    def _read_replies(self, message: Message, *, wanted: int) -> list[Reply]:
        faulty = f"{self.name} sent a faulty reply"
        response = checked(Response, self._redactor.clean(message), faulty)
        if response.error is not None:
            raise RequestError(response.error or f"{self.name} reported an error without a reason.")
        if not 1 <= len(response.replies) <= wanted:
            raise FatalModelError(
                f"{self.name} sent {len(response.replies)} replies to a request for {wanted}."
            )
        try:
            return response.as_replies()
        except OSError as error:
            raise FatalModelError(
                f"{faulty}. audio must be a file's path: {error.strerror}."
            ) from None

    def _receive(
        self, worker: WorkerProcess, *, key: str, value: str | None = None, timeout: Seconds
    ) -> Message:
        try:
            return worker.receive(key=key, value=value, timeout=timeout)
        except WorkerExitedError:
            code = worker.exit_code or 0
            how = f"was ended by signal {-code}" if code < 0 else f"exited with status {code}"
            raise FatalModelError(self._failure or self._report(worker, how)) from None

    def _report(self, worker: WorkerProcess, problem: str) -> str:
        report = f"{self.name} {problem}."
        if output := worker.last_output:
            report += f" Its last output:\n{output}"
        return report


def _is_script(program: Path) -> bool:
    with suppress(OSError), program.open("rb") as file:
        return file.read(2) == b"#!"
    return False
