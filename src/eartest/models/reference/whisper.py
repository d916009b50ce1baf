"""Whisper for short stretches of audio, with its inner layers laid open.

Whisper pads all audio to 30 s, and a sentence is a tenth of that. Here it hears only a little more
than the stretch itself, which is what makes the reference system quick. The transformers classes
refuse that, so their layers are called directly.
"""

import os
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from eartest.audio.io import SAMPLE_RATE, Decibels, Samples, Seconds, to_frames
from eartest.audio.level import amplitude, level
from eartest.languages import language_with_code
from eartest.models.asr.whisper import Whisper
from eartest.models.interface import FatalModelError
from eartest.models.local.weights import running
from eartest.models.options import ModelOptions

FRAME = to_frames(0.02)
LONGEST = to_frames(30)
_INNER_LAYERS = 4
"""How many of the encoder's layers the ears read. Later ones hold little but the words."""

_LEVEL: Decibels = -23
_HISS: Decibels = -58  # Always added, so that no ear can tell silence from a quiet room.
_SPARE: Seconds = 1.5
_SHORTEST: Seconds = 4  # With less, Whisper tends to say a sentence twice.
_TOKENS_A_SECOND = 12
_LONGEST_TEXT = 200  # In tokens.
_AT_ONCE = 16
_LOOP = 5  # A transcript ends where so many tokens come again.

Layers = NDArray[np.float32]
"""By layer, frame and unit. Layer 0 is what the first attention layer is given."""


class Speech(NamedTuple):
    text: str
    languages: dict[str, float]
    """The chance of each."""


class ShortWhisper(Whisper):
    def __init__(self, repo: str, options: ModelOptions) -> None:
        super().__init__(repo, options)
        self._hiss = np.random.default_rng(0).normal(0, amplitude(_HISS), LONGEST).astype("f")

    def start(self) -> None:
        if self._model:
            return
        super().start()
        if not getattr(self._model.generation_config, "is_multilingual", False):
            raise FatalModelError(f"{self.repo} knows only English. Use a Whisper without .en.")
        _multiply_with_onednn(self._model)

    def layers(self, samples: Samples) -> Layers:
        """What the encoder's inner layers make of it."""
        pieces = []
        with running(self.repo, self._options):
            for piece in _pieces(samples):
                states = self._encoded(piece, len(piece), _INNER_LAYERS)
                pieces.append([state[0].float().cpu().numpy() for state in states])
        return np.concatenate(pieces, axis=1)

    def speech(self, stretches: Sequence[Samples], *, is_english: bool = False) -> list[Speech]:
        """The words and the language of each, up to `LONGEST`. None depends on the others."""
        batches = (stretches[at : at + _AT_ONCE] for at in range(0, len(stretches), _AT_ONCE))
        return [speech for batch in batches for speech in self._speech(batch, is_english)]

    def _speech(self, stretches: Sequence[Samples], is_english: bool) -> list[Speech]:
        with running(self.repo, self._options):
            decoder = self._decoder(stretches)
            settings = self._model.generation_config
            first = decoder.next_logits([[settings.decoder_start_token_id]] * len(stretches))
            codes, tokens = zip(*settings.lang_to_id.items(), strict=True)
            chances = first[:, -1, list(tokens)].softmax(-1).cpu().numpy()
            opening = [settings.task_to_id["transcribe"], settings.no_timestamps_token_id]
            limits = [10 + _TOKENS_A_SECOND * len(each) // SAMPLE_RATE for each in stretches]
            spoken = [codes.index("<|en|>") if is_english else each.argmax() for each in chances]
            said = self._greedy(decoder, [[tokens[each], *opening] for each in spoken], limits)
        names = [language_with_code(code.strip("<|>")) or code.strip("<|>") for code in codes]
        texts = self._processor.batch_decode(said, skip_special_tokens=True)
        return [
            Speech(text.strip(), dict(zip(names, row.tolist(), strict=True)))
            for text, row in zip(texts, chances, strict=True)
        ]

    def likelihoods(self, samples: Samples, texts: Sequence[str]) -> list[float]:
        """The log-probability that each English text is what is said. Punctuation is free."""
        import torch

        settings, tokenizer = self._model.generation_config, self._processor.tokenizer
        opening = [
            settings.decoder_start_token_id,
            settings.lang_to_id["<|en|>"],
            settings.task_to_id["transcribe"],
            settings.no_timestamps_token_id,
        ]
        found = []
        with running(self.repo, self._options):
            decoder = self._decoder([samples])
            for text in texts:
                tokens = tokenizer.encode(f" {text}", add_special_tokens=False)[:_LONGEST_TEXT]
                decoder.begin_again()
                logits = decoder.next_logits([opening + tokens])[0, len(opening) - 1 : -1]
                chances = logits.log_softmax(-1)[torch.arange(len(tokens)), tokens].tolist()
                is_word = (any(map(str.isalnum, tokenizer.decode([token]))) for token in tokens)
                found.append(sum(c for c, counts in zip(chances, is_word, strict=True) if counts))
        return found

    def _greedy(
        self, decoder: "_Decoder", openings: list[list[int]], limits: Sequence[int]
    ) -> list[list[int]]:
        settings = self._model.generation_config
        said: list[list[int]] = [[] for _ in openings]
        going, tokens = list(range(len(openings))), openings
        while going:
            logits = decoder.next_logits(tokens, only_last=True)[:, -1]
            logits[:, settings.suppress_tokens] = -np.inf
            logits[:, settings.eos_token_id + 1 :] = -np.inf  # Timestamps and the like.
            kept = []
            for place, token in enumerate(logits.argmax(-1).tolist()):
                words = said[going[place]]
                words.append(token)
                is_over = token == settings.eos_token_id or len(words) >= limits[going[place]]
                if not is_over and not _cut_at_loop(words):
                    kept.append(place)
            decoder.keep(kept)
            going = [going[place] for place in kept]
            tokens = [said[row][-1:] for row in going]
        return said

    def _decoder(self, stretches: Sequence[Samples]) -> "_Decoder":
        encoder, heard = self._model.get_encoder(), []
        for samples in stretches:
            frames = max(len(samples) + to_frames(_SPARE), to_frames(_SHORTEST))
            last = self._encoded(samples, frames, len(encoder.layers))[-1]
            heard.append(encoder.layer_norm(last)[0])
        return _Decoder(self._model, heard)

    def _encoded(self, samples: Samples, frames: int, count: int) -> list[Any]:
        import torch
        from torch.nn.functional import gelu

        frames = min(max(frames, 4 * FRAME), LONGEST)
        audio = self._hiss[:frames].copy()
        if samples.any():
            audio[: len(samples)] += level(samples, _LEVEL, peak=0)[:frames]
        extracted = self._processor.feature_extractor(
            audio, sampling_rate=SAMPLE_RATE, padding="longest", return_tensors="np"
        )
        encoder = self._model.get_encoder()
        mel = torch.from_numpy(extracted.input_features).to(self._model.device, self._model.dtype)
        states = [gelu(encoder.conv2(gelu(encoder.conv1(mel)))).transpose(1, 2)]
        state = states[0] + encoder.embed_positions.weight[: states[0].shape[1]]
        for layer in encoder.layers[:count]:
            state = layer(state, None)
            states.append(state)
        return states


def _pieces(samples: Samples) -> list[Samples]:
    return [samples[start : start + LONGEST] for start in range(0, len(samples), LONGEST)]


def _multiply_with_onednn(model: Any) -> None:
    """On an AMD processor, it is twice as fast as the library that torch picks for float32."""
    import torch

    def forward(weight: Any, bias: Any, states: Any) -> Any:
        return torch.nn.functional.linear(states.contiguous().to_mkldnn(), weight, bias).to_dense()

    is_plain = model.device.type == "cpu" and model.dtype == torch.float32
    if not (is_plain and torch.backends.mkldnn.is_available()):
        return
    # It would keep a kernel for each length of audio, which comes to hundreds of megabytes.
    for variable in ("LRU_CACHE_CAPACITY", "ONEDNN_PRIMITIVE_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "32")
    for layer in model.modules():
        if isinstance(layer, torch.nn.Linear):
            layer.forward = partial(forward, layer.weight.detach().to_mkldnn(), layer.bias)
            layer.weight = None
    for weight in model.parameters():  # So that the file, with its copy of all, leaves memory.
        weight.data = weight.data.clone()


def _cut_at_loop(tokens: list[int]) -> bool:
    """Whether the last tokens have come before. If so, they are taken off."""
    last = tokens[-_LOOP:]
    is_loop = any(tokens[at : at + _LOOP] == last for at in range(len(tokens) - _LOOP))
    if is_loop:
        del tokens[-_LOOP:]
    return is_loop


class _Decoder:
    """Whisper's decoder over several stretches of unlike lengths, one token after another."""

    def __init__(self, model: Any, heard: Sequence[Any]) -> None:
        import torch

        self._model, self._decoder = model, model.get_decoder()
        padded = torch.nn.utils.rnn.pad_sequence(list(heard), batch_first=True)
        lengths = torch.tensor([len(each) for each in heard], device=model.device)
        places = torch.arange(padded.shape[1], device=model.device)
        self._is_audio = (places < lengths[:, None])[:, None, None]
        self._audio = [_remembered(layer.encoder_attn, padded) for layer in self._decoder.layers]
        self.begin_again()

    def begin_again(self) -> None:
        self._text = [memory[:, :, :, :0] for memory in self._audio]

    def keep(self, rows: list[int]) -> None:
        """Go on with only these stretches."""
        if len(rows) < len(self._is_audio):
            self._is_audio = self._is_audio[rows]
            self._audio = [memory[:, rows] for memory in self._audio]
            self._text = [memory[:, rows] for memory in self._text]

    def next_logits(self, tokens: Sequence[Sequence[int]], *, only_last: bool = False) -> Any:
        """Take more tokens of each stretch, and give the logits of what follows each token."""
        import torch

        device, before, count = self._model.device, self._text[0].shape[3], len(tokens[0])
        state = self._decoder.embed_tokens(torch.tensor(tokens, device=device))
        state = state + self._decoder.embed_positions.weight[before : before + count]
        is_past = torch.ones(count, before + count, dtype=torch.bool, device=device).tril(before)
        for number, layer in enumerate(self._decoder.layers):
            normed = layer.self_attn_layer_norm(state)
            memory = torch.cat([self._text[number], _remembered(layer.self_attn, normed)], dim=3)
            self._text[number] = memory
            state = state + _attended(layer.self_attn, normed, memory, is_past)
            normed = layer.encoder_attn_layer_norm(state)
            state = state + _attended(
                layer.encoder_attn, normed, self._audio[number], self._is_audio
            )
            state = state + layer.fc2(layer.activation_fn(layer.fc1(layer.final_layer_norm(state))))
        state = self._decoder.layer_norm(state[:, -1:] if only_last else state)
        return self._model.proj_out(state).float()


def _by_head(attention: Any, states: Any) -> Any:
    return states.unflatten(-1, (attention.num_heads, -1)).transpose(1, 2)


def _remembered(attention: Any, states: Any) -> Any:
    """The keys and the values of some states, as one tensor."""
    import torch

    return torch.stack(
        [_by_head(attention, p(states)) for p in (attention.k_proj, attention.v_proj)]
    )


def _attended(attention: Any, states: Any, memory: Any, mask: Any) -> Any:
    from torch.nn.functional import scaled_dot_product_attention

    mixed = scaled_dot_product_attention(
        _by_head(attention, attention.q_proj(states)), memory[0], memory[1], attn_mask=mask
    )
    return attention.out_proj(mixed.transpose(1, 2).flatten(2))
