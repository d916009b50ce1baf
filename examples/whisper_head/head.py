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


class Twins(NamedTuple):
    """What was heard in two items with the same words and opposite answers."""

    yes: torch.Tensor
    no: torch.Tensor


class Head(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.standardise = nn.BatchNorm1d(WIDTH, affine=False)
        self.project = nn.Sequential(nn.Dropout(0.2), nn.Linear(WIDTH, _HIDDEN))
        self.positions = nn.Parameter(0.1 * torch.randn(_MOST_STEPS, _HIDDEN))
        layer = nn.TransformerEncoderLayer(
            _HIDDEN, nhead=4, dim_feedforward=2 * _HIDDEN, batch_first=True, norm_first=True
        )
        self.layers = nn.TransformerEncoder(layer, num_layers=2, enable_nested_tensor=False)
        self.decide = nn.Sequential(nn.LayerNorm(_HIDDEN), nn.Linear(_HIDDEN, 1))

    def forward(self, heard: Sequence[torch.Tensor]) -> torch.Tensor:
        """Give the logit of yes for each item."""
        lengths = [len(item) for item in heard]
        all_steps = self.project(self.standardise(torch.cat(list(heard)).float()))
        steps = pad_sequence(all_steps.split(lengths), batch_first=True)
        is_padding = torch.arange(steps.shape[1]) >= torch.tensor(lengths)[:, None]
        steps = self.layers(
            steps + self.positions[: steps.shape[1]], src_key_padding_mask=is_padding
        )
        mean = steps.masked_fill(is_padding[..., None], 0).sum(1) / torch.tensor(lengths)[:, None]
        return self.decide(mean).squeeze(-1)


def twin_loss(yes_logits: torch.Tensor, no_logits: torch.Tensor) -> torch.Tensor:
    """Each answer should be right, and each yes should rank above its twin.

    The second term cancels whatever twins share, so it teaches only what decides the answer.
    """
    answers = -(functional.logsigmoid(yes_logits) + functional.logsigmoid(-no_logits)) / 2
    ranking = -functional.logsigmoid(yes_logits - no_logits)
    return (answers + ranking).mean()


def train_head(pairs: Sequence[Twins], epochs: int) -> Head:
    torch.manual_seed(0)
    head = Head()
    batches = torch.utils.data.DataLoader(pairs, _PAIRS_IN_A_BATCH, shuffle=True, collate_fn=list)
    optimiser = torch.optim.AdamW(head.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 1e-3, epochs * len(batches))
    for epoch in range(1, epochs + 1):
        total = 0.0
        for batch in batches:
            logits = head([twins.yes for twins in batch] + [twins.no for twins in batch])
            loss = twin_loss(*logits.chunk(2))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            total += loss.item()
        print(f"Epoch {epoch} of {epochs}: loss {total / len(batches):.3f}", flush=True)
    return head.eval()
