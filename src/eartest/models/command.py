"""A model in a process of its own, which may be in any language or environment."""

import logging
import os
import queue
import shlex
import threading
import uuid
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from pydantic import ValidationError

from eartest.audio.io import Seconds
from eartest.errors import EartestError, unknown
from eartest.models.interface import Backend, FatalModelError, Reply, Request, RequestError
from eartest.models.local import weights_identity
from eartest.models.options import ModelOptions
from eartest.models.workers.messages import (
    VERSION,
    Handshake,
    Outcome,
    first_fault,
    request_message,
)
from eartest.models.workers.process import Message, WorkerExitedError, WorkerProcess
from eartest.models.workers.redaction import Redactor

_log = logging.getLogger(__name__)
# Loading may include downloading the weights.
_LOADING_TIMEOUTS = 60
_QUIET_LOADING: Seconds = 60
_HANDSHAKE = f'{{"eartest_worker": {VERSION}}}'

_WORKERS = Path(__file__).parent / "workers"
_BUNDLED = ("ultravox", "qwen-audio-chat", "gama")
_GAMA_PATHS = {
    "gama_checkout": "a clone of GAMA's repository",
    "gama_base_model": "the folder Llama-2-7b-chat-hf-qformer",
    "gama_checkpoint": "the pytorch_model.bin of a training stage",
}


class CommandModel(Backend):
    def __init__(self, command: str | Sequence[str], options: ModelOptions | None = None) -> None:
        self._command = _words(command)
        self._options = options or ModelOptions()
        self._redactor = Redactor(self._command)
        self.name = f"command:{shlex.join(self._redactor.command)}"
        self.concurrency = self._options.concurrency or 1
        self.keeps_seconds = self._options.keeps_seconds
        self.max_clips = self._options.max_clips
        self._starting = threading.Lock()
        self._launching = threading.Lock()
        self._workers: dict[int, WorkerProcess] = {}
        self._idle: queue.Queue[int] | None = None
        self._failure: str | None = None

    def start(self) -> None:
        if self._idle is None:
            self._failure = (
                None  # Only this call, and not a late request, opens a closed model again.
            )
        self._started()

    def close(self) -> None:
        with self._launching:
            self._failure = self._failure or f"{self.name} was closed."
            workers, self._workers, self._idle = list(self._workers.values()), {}, None
        for worker in workers:
            worker.close_input()
        for worker in workers:
            worker.end()

    def answer_batch(self, requests: Sequence[Request]) -> list[list[Reply]]:
        idle = self._started()
        index = idle.get()
        try:
            return [self._ask(self._worker(index), index, request) for request in requests]
        except FatalModelError as error:
            # Requests that follow get the first reason, and start nothing.
            self._failure = self._failure or str(error)
            raise
        finally:
            idle.put(index)

    def _started(self) -> queue.Queue[int]:
        """The indexes of the workers that are free."""
        with self._starting:
            if self._idle is not None:
                return self._idle
            try:
                workers = [self._launch(index) for index in range(self.concurrency)]
                handshakes = [self._handshake(worker) for worker in workers]
                if any(handshake != handshakes[0] for handshake in handshakes):
                    raise FatalModelError(f"The workers of {self.name} report different limits.")
            except BaseException as error:
                self._failure = str(error)
                self.close()
                raise
            self.keeps_seconds = self._options.keeps_seconds or handshakes[0].keeps_seconds
            self.max_clips = self._options.max_clips or handshakes[0].max_clips
            self.takes_text_alone = handshakes[0].takes_text_alone
            self._idle = queue.Queue()
            for index in range(self.concurrency):
                self._idle.put(index)
            return self._idle

    def _worker(self, index: int) -> WorkerProcess:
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
            problem = f"did not print {_HANDSHAKE} within {limit:g} s. If it needs longer, raise --timeout"
            raise FatalModelError(self._report(worker, problem)) from None
        if (version := message["eartest_worker"]) != VERSION:
            raise FatalModelError(
                f"{self.name} speaks version {version!r} of the protocol, and eartest {VERSION}."
            )
        try:
            return Handshake.model_validate(message)
        except ValidationError as error:
            raise FatalModelError(
                f"{self.name} sent a faulty handshake. {first_fault(error)}."
            ) from None

    def _await_handshake(self, worker: WorkerProcess, limit: Seconds) -> Message:
        if limit > _QUIET_LOADING:
            try:
                return self._receive(worker, "eartest_worker", None, _QUIET_LOADING)
            except TimeoutError:
                _log.warning("Still waiting for %s to load and print %s.", self.name, _HANDSHAKE)
                limit -= _QUIET_LOADING
        return self._receive(worker, "eartest_worker", None, limit)

    def _ask(self, worker: WorkerProcess, index: int, request: Request) -> list[Reply]:
        request_id = uuid.uuid4().hex
        with TemporaryDirectory(prefix="eartest-", ignore_cleanup_errors=True) as folder:
            worker.send(request_message(request, request_id, Path(folder)))
            try:
                message = self._receive(worker, "reply_to", request_id, self._options.timeout)
            except TimeoutError:
                # It may never come back, and the next request would wait behind this one.
                worker.end(grace=0)
                self._workers.pop(index, None)
                problem = f"sent no reply within {self._options.timeout:g} s. If it needs longer, raise --timeout"
                raise RequestError(self._report(worker, problem)) from None
        try:
            outcome = Outcome.model_validate(self._redactor.clean(message))
        except ValidationError as error:
            raise FatalModelError(
                f"{self.name} sent a faulty reply. {first_fault(error)}."
            ) from None
        if outcome.error is not None:
            raise RequestError(outcome.error or f"{self.name} reported an error without a reason.")
        if not 1 <= len(outcome.replies) <= request.n:
            raise FatalModelError(
                f"{self.name} sent {len(outcome.replies)} replies to a request for {request.n}."
            )
        return [reply.to_reply() for reply in outcome.replies]

    def _receive(
        self, worker: WorkerProcess, key: str, value: str | None, timeout: Seconds
    ) -> Message:
        try:
            return worker.receive(key, value, timeout)
        except WorkerExitedError:
            code = worker.exit_code or 0
            how = f"was ended by signal {-code}" if code < 0 else f"exited with status {code}"
            raise FatalModelError(self._failure or self._report(worker, how)) from None

    def _report(self, worker: WorkerProcess, problem: str) -> str:
        output = worker.last_output
        return f"{self.name} {problem}." + (f" Its last output:\n{output}" if output else "")


def _words(command: str | Sequence[str]) -> list[str]:
    if isinstance(command, str):
        try:
            # On Windows a backslash separates folders.
            command = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
        except ValueError as error:
            raise EartestError(f"Cannot read the worker's command: {error}.") from None
    if not command:
        raise EartestError('The worker has no command. Write it as "command:python worker.py".')
    return [os.fspath(word) for word in command]


class _BundledModel(CommandModel):
    """Named without the paths of Python and the script, so that a run resumes after either has moved."""

    def __init__(self, name: str, arguments: Sequence[str], options: ModelOptions) -> None:
        script = _WORKERS / f"{name.replace('-', '_')}_worker.py"
        flags = [
            "--dtype",
            options.dtype,
            *(["--device", options.device] if options.device else []),
        ]
        flags += ["--trust-remote-code"] if options.trust_remote_code else []
        super().__init__([str(options.worker_python), str(script), *arguments, *flags], options)
        self.name = f"command:{shlex.join([name, *Redactor(arguments).command])}"
        self._arguments = arguments

    def identity(self) -> dict[str, Any]:
        weights: dict[str, str] = {}
        for path in map(Path, self._arguments):
            if path.is_file():
                weights[str(path)] = f"{path.stat().st_size}@{int(path.stat().st_mtime)}"
            else:
                weights |= weights_identity(str(path), self._options).get("weights", {})
        return {"dtype": self._options.dtype, **({"weights": weights} if weights else {})}


def bundled_worker(name: str, arguments: Sequence[str], options: ModelOptions) -> CommandModel:
    """A model that needs older libraries than eartest does.

    `arguments` holds the repository id or folder. Qwen-Audio-Chat has a default, and GAMA takes its three paths from
    `options.extra` or the environment.
    """
    if name not in _BUNDLED:
        raise unknown("worker", name, _BUNDLED)
    if not options.worker_python:
        raise EartestError(
            f"{name} needs a Python environment of its own. Make one with the packages in "
            f"{_WORKERS / f'{name}-requirements.txt'}, and pass its python as --worker-python."
        )
    if not arguments and name == "gama":
        arguments = [_gama_path(key, meaning, options) for key, meaning in _GAMA_PATHS.items()]
    if not arguments and name == "qwen-audio-chat":
        arguments = ["Qwen/Qwen-Audio-Chat"]
    return _BundledModel(name, arguments, options)


def _gama_path(key: str, meaning: str, options: ModelOptions) -> str:
    variable = f"EARTEST_{key.upper()}"
    given = options.extra.get(key) or os.environ.get(variable)
    if not given:
        raise EartestError(
            f"GAMA needs the path of {meaning}. Pass --extra {key}=PATH, or set {variable}."
        )
    path = Path(str(given)).expanduser().absolute()
    if not path.exists():
        raise EartestError(f"{path} is missing. It should be {meaning}.")
    return str(path)
