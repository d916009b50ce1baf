"""Test whether an audio language model can reason about what it hears."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from eartest.audio.io import SAMPLE_RATE as SAMPLE_RATE
    from eartest.audio.io import encode_wav as encode_wav
    from eartest.authoring.add import add_to_bank as add_to_bank
    from eartest.authoring.check import check_bank as check_bank
    from eartest.authoring.script import bank_script as bank_script
    from eartest.authoring.show import bank_summary as bank_summary
    from eartest.authoring.speak import speak_bank as speak_bank
    from eartest.bank.store import Bank as Bank
    from eartest.bank.store import open_bank as open_bank
    from eartest.datasets.audit.summary import audit as audit
    from eartest.datasets.base import Dataset as Dataset
    from eartest.datasets.export import export as export
    from eartest.datasets.hub import download as download
    from eartest.datasets.sources import open_dataset as open_dataset
    from eartest.errors import EartestError as EartestError
    from eartest.generation.generate import generate as generate
    from eartest.items import Item as Item
    from eartest.models.interface import Backend as Backend
    from eartest.models.interface import Decoding as Decoding
    from eartest.models.interface import Model as Model
    from eartest.models.interface import Reply as Reply
    from eartest.models.interface import Request as Request
    from eartest.models.interface import RequestError as RequestError
    from eartest.models.interface import RetryableError as RetryableError
    from eartest.models.loading import load_model as load_model
    from eartest.models.options import ModelOptions as ModelOptions
    from eartest.report.html import build_report as build_report
    from eartest.runs.folder import open_run as open_run
    from eartest.runs.settings import Prices as Prices
    from eartest.runs.settings import Protocol as Protocol
    from eartest.scoring.compare import compare as compare
    from eartest.scoring.judges import judge as judge
    from eartest.scoring.listeners import responses_csv as responses_csv
    from eartest.scoring.predictions import score_predictions as score_predictions
    from eartest.scoring.predictions import write_predictions as write_predictions
    from eartest.scoring.reader import read_answer as read_answer
    from eartest.scoring.score import Score as Score
    from eartest.scoring.score import score as score
    from eartest.scoring.score import subset_study as subset_study
    from eartest.study.serve import listen as listen
    from eartest.study.serve import review as review
    from eartest.tasks.evidence import sounds as sounds
    from eartest.tasks.evidence import speech as speech
    from eartest.tasks.template import Question as Question
    from eartest.tasks.template import Recording as Recording
    from eartest.tasks.template import Template as Template
    from eartest.workflows.diagnose import diagnose as diagnose
    from eartest.workflows.evaluate import Cluster as Cluster
    from eartest.workflows.evaluate import dry_run as dry_run
    from eartest.workflows.evaluate import evaluate as evaluate

_HOMES = {
    "audio.io": "SAMPLE_RATE encode_wav",
    "authoring.add": "add_to_bank",
    "authoring.check": "check_bank",
    "authoring.script": "bank_script",
    "authoring.show": "bank_summary",
    "authoring.speak": "speak_bank",
    "bank.store": "Bank open_bank",
    "datasets.audit.summary": "audit",
    "datasets.base": "Dataset",
    "datasets.export": "export",
    "generation.generate": "generate",
    "datasets.hub": "download",
    "datasets.sources": "open_dataset",
    "errors": "EartestError",
    "items": "Item",
    "models.loading": "load_model",
    "models.options": "ModelOptions",
    "models.interface": "Backend Decoding Model Reply Request RequestError RetryableError",
    "report.html": "build_report",
    "runs.folder": "open_run",
    "runs.settings": "Prices Protocol",
    "scoring.compare": "compare",
    "scoring.judges": "judge",
    "scoring.listeners": "responses_csv",
    "scoring.predictions": "score_predictions write_predictions",
    "scoring.reader": "read_answer",
    "scoring.score": "Score score subset_study",
    "study.serve": "listen review",
    "tasks.evidence": "sounds speech",
    "tasks.template": "Question Recording Template",
    "workflows.diagnose": "diagnose",
    "workflows.evaluate": "Cluster dry_run evaluate",
}
_HOME_OF = {name: home for home, names in _HOMES.items() for name in names.split()}
__all__ = sorted(_HOME_OF)


def __getattr__(name: str) -> object:
    # Loaded on first use, so that the command line starts quickly.
    if name not in _HOME_OF:
        raise AttributeError(f"module 'eartest' has no attribute {name!r}")
    return getattr(import_module(f"eartest.{_HOME_OF[name]}"), name)


def __dir__() -> list[str]:
    return __all__
