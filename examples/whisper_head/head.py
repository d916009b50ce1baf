"""The trained part: two small transformer layers that turn what was heard into a yes or a no."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from ears import WIDTH
from torch import nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

_HIDDEN = 128
_MOST_STEPS = 75  # An item lasts at most 30 s.
_PAIRS_IN_A_BATCH = 16
_LEARNING_RATE = 3e-3
_WEIGHT_OF_TAGS = 60
_LOGIT_OF_A_RARE_TAG = -3.0


class Example(NamedTuple):
    """One training item."""

    heard: torch.Tensor
    tags: set[str]
    """What is true of it besides its answer, such as `sound=dog`."""


class Twins(NamedTuple):
    """Two items with the same words and opposite answers."""

    yes: Example
    no: Example


class Logits(NamedTuple):
    """The head's output, with a row for each item."""

    yes: torch.Tensor
    tags: torch.Tensor


class Head(nn.Module):
    def __init__(self, tag_count: int) -> None:
        super().__init__()
        self.standardise = nn.BatchNorm1d(WIDTH, affine=False)
        self.project = nn.Sequential(nn.Dropout(0.2), nn.Linear(WIDTH, _HIDDEN))
        self.positions = nn.Parameter(0.1 * torch.randn(_MOST_STEPS, _HIDDEN))
        layer = nn.TransformerEncoderLayer(
            _HIDDEN, 4, dim_feedforward=2 * _HIDDEN, dropout=0, batch_first=True, norm_first=True
        )
        self.layers = nn.TransformerEncoder(
            layer, num_layers=2, norm=nn.LayerNorm(_HIDDEN), enable_nested_tensor=False
        )
        self.decide = nn.Sequential(nn.Linear(_HIDDEN, _HIDDEN), nn.GELU(), nn.Linear(_HIDDEN, 1))
        self.tag = nn.Linear(_HIDDEN, tag_count)
        nn.init.constant_(self.tag.bias, _LOGIT_OF_A_RARE_TAG)

    def forward(self, heard: Sequence[torch.Tensor]) -> Logits:
        lengths = torch.tensor([len(item) for item in heard])
        all_steps = self.project(self.standardise(torch.cat(list(heard)).float()))
        steps = pad_sequence(all_steps.split(lengths.tolist()), batch_first=True)
        is_padding = torch.arange(steps.shape[1]) >= lengths[:, None]
        steps = self.layers(
            steps + self.positions[: steps.shape[1]], src_key_padding_mask=is_padding
        )
        mean = steps.masked_fill(is_padding[..., None], 0).sum(dim=1) / lengths[:, None]
        # A tag holds for an item if it holds at any step.
        tags = self.tag(steps).masked_fill(is_padding[..., None], -torch.inf).amax(dim=1)
        return Logits(yes=self.decide(mean).squeeze(-1), tags=tags)


def twin_loss(yes_logits: torch.Tensor, no_logits: torch.Tensor) -> torch.Tensor:
    """Each answer should be right, and each yes should rank above its twin.

    The second term cancels whatever twins share, so it teaches only what decides the answer.
    """
    answers = -(functional.logsigmoid(yes_logits) + functional.logsigmoid(-no_logits)) / 2
    ranking = -functional.logsigmoid(yes_logits - no_logits)
    return (answers + ranking).mean()


def tag_loss(logits: torch.Tensor, examples: Sequence[Example], tags: list[str]) -> torch.Tensor:
    """A yes or a no is too little to learn to hear from, so the head also names what it hears."""
    truth = torch.tensor([[tag in example.tags for tag in tags] for example in examples])
    return functional.binary_cross_entropy_with_logits(logits, truth.float())


def train_head(pairs: Sequence[Twins], epochs: int) -> Head:
    torch.manual_seed(0)
    tags = sorted({tag for twins in pairs for example in twins for tag in example.tags})
    head = Head(len(tags))
    batches = torch.utils.data.DataLoader(pairs, _PAIRS_IN_A_BATCH, shuffle=True, collate_fn=list)
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, epochs * len(batches))
    for epoch in range(1, epochs + 1):
        total = 0.0
        for batch in batches:
            examples = [twins.yes for twins in batch] + [twins.no for twins in batch]
            logits = head([example.heard for example in examples])
            loss = twin_loss(*logits.yes.chunk(2))
            loss += _WEIGHT_OF_TAGS * tag_loss(logits.tags, examples, tags)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            total += loss.item()
        print(f"Epoch {epoch} of {epochs}: loss {total / len(batches):.3f}", flush=True)
    return head.eval()
