"""Decoding a user's audio file with FFmpeg: all of it, or an error that names the cause."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from fractions import Fraction
from itertools import groupby
from typing import BinaryIO, NamedTuple, cast

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition
from numpy.typing import NDArray

from eartest.audio.losses import Content, Decoded, ends_early, lacks_audio, with_true_length
from eartest.errors import EartestError

Floats = NDArray[np.float32]

_OPTIONS = {
    # FFmpeg also knows playlists and scripts, which would have it open other files and addresses.
    "format_whitelist": "aac,aiff,amr,asf,au,caf,flac,matroska,mov,mp3,nistsphere,ogg,w64,wav,wv",
    "protocol_whitelist": "none",
    "max_probe_packets": "1",
}
# FFmpeg searches a WAV file's first packet for other formats, and is then fastest with large ones.
_PACKETS_FOR_A_HEADER = {"max_size": "1024"}
_PACKETS_FOR_DECODING = {"max_size": "65536"}
_LOWEST_RATE = 1000
_MOST_PADDING = 2048  # The samples with which a codec may fill up its last block.
_WINDOW_SECONDS = 0.25
# Channels cancel where their mean has under this share of the power that unrelated ones give.
_CANCELLED_SHARE = 0.25
_STAND_INS = {
    b"version https://git-lfs": "a Git LFS pointer, not audio. Fetch the audio with `git lfs pull`",
    b"/annex/objects/": "a git-annex pointer, not audio. Fetch the audio with `git annex get`",
    b"<!doctype html": "a web page, not audio. Download it again",
    b"<html": "a web page, not audio. Download it again",
    b"\x00\x05\x16\x07": "what macOS notes about another file, not audio. Leave it out",
}


class Passage(NamedTuple):
    """A stretch of mono audio at one rate. Most files are one passage."""

    samples: Floats
    rate: int


def decode(file: BinaryIO, name: str, max_seconds: float) -> list[Passage]:
    """Decode the audio track that a player would play. `name` is for errors."""
    with _track_in(file, name, _PACKETS_FOR_DECODING) as (content, stream):
        decoded = _decode_track(stream, name, max_seconds)
        if decoded.packets and lacks_audio(content, stream, decoded):
            raise _cut_short(name)
        runs = [
            (rate, np.concatenate([_as_floats(frame) for frame in alike], axis=1))
            for (rate, _), alike in groupby(decoded.frames, _rate_and_channels)
        ]
        if len(runs) == 1:
            [(rate, channels)] = runs
            runs = [(rate, _without_padding(channels, rate, stream))]
    if not runs or not all(np.isfinite(channels).all() for _, channels in runs):
        raise EartestError(f"{name} is corrupt: it holds no valid samples.")
    return [Passage(_to_mono(channels, rate), rate) for rate, channels in runs]


def stated_seconds(file: BinaryIO, name: str) -> Fraction | None:
    """A file's length by its header, which is quick to read. None if it does not say."""
    with _track_in(file, name, _PACKETS_FOR_A_HEADER) as (_, stream):
        return _seconds_of(stream)


@contextmanager
def _track_in(
    file: BinaryIO, name: str, packets: dict[str, str]
) -> Iterator[tuple[Content, av.AudioStream]]:
    content = Content(file)
    _require_audio(content, name)
    content = with_true_length(content)
    if ends_early(content):
        raise _cut_short(name)
    content.file.seek(0)
    nameless, options = _Nameless(content.file), _OPTIONS | packets
    try:
        with av.open(nameless, "r", options=options, metadata_errors="ignore") as container:
            yield content, _played_track(container.streams.audio, name)
    except av.FFmpegError as error:
        raise EartestError(
            f"{name} is corrupt, or is not audio such as WAV, FLAC, MP3, Ogg, M4A or WebM."
        ) from error


def _require_audio(content: Content, name: str) -> None:
    if not content.size:
        raise EartestError(f"{name} is empty. Copy or download it again.")
    head = content.at(0, 64).lstrip().lower()
    for opening, what in _STAND_INS.items():
        if head.startswith(opening):
            raise EartestError(f"{name} is {what}.")


class _Nameless:
    """A file as FFmpeg sees it. Given a name, it would go by the suffix, which may be wrong."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.read = file.read
        self.tell = file.tell

    def seek(self, offset: int, whence: int = 0) -> int:
        try:
            return self._file.seek(offset, whence)
        except (OSError, ValueError):  # A damaged file may point before its own start.
            return -1


def _played_track(tracks: Sequence[av.AudioStream], name: str) -> av.AudioStream:
    """As `ffmpeg` chooses: the default track, or else the first with the most channels."""

    def preference(track: av.AudioStream) -> tuple[bool, int]:
        channels = track.channels if track.codec_context else 0
        return Disposition.default in track.disposition, channels

    if not tracks:
        raise EartestError(f"{name} has no audio track.")
    played = max(tracks, key=preference)
    if not played.codec_context:
        raise EartestError(f"{name} is in a codec that FFmpeg cannot decode. Save it as WAV.")
    return played


def _decode_track(stream: av.AudioStream, name: str, max_seconds: float) -> Decoded:
    if stream.container.format.name == "flac":
        stream.codec_context.options = {"err_detect": "crccheck+explode"}
    decoded, seconds = Decoded(packets=[], refused=[], frames=[]), 0.0
    for packet in cast(InputContainer, stream.container).demux(stream):
        if packet.size:  # An empty packet follows the last.
            decoded.packets.append(packet)
        try:
            frames = _frames_in(packet)
        except av.InvalidDataError:
            decoded.refused.append(len(decoded.packets) - 1)
            continue
        for frame in frames:
            if frame.rate < _LOWEST_RATE:
                raise EartestError(f"{name} is corrupt: it states a rate of {frame.rate} Hz.")
            seconds += frame.samples / frame.rate
            if seconds > max_seconds + _MOST_PADDING / frame.rate:
                raise EartestError(f"{name} is longer than the limit of {max_seconds:g} s. Cut it.")
            decoded.frames.append(frame)
    return decoded


def _frames_in(packet: "av.Packet[av.AudioStream]") -> list[av.AudioFrame]:
    if packet.stream.codec.name == "vorbis" and packet.has_sidedata("skip_samples"):
        # FFmpeg trims a short file wrongly, so this is left to `_without_padding`.
        return packet.stream.decode(av.Packet(bytes(packet)))
    return packet.decode()


def _without_padding(channels: Floats, rate: int, stream: av.AudioStream) -> Floats:
    is_padded = stream.codec.name == "vorbis" or stream.container.format.name.startswith("mov")
    if not (is_padded and (seconds := _seconds_of(stream))):
        return channels
    stated = round(seconds * rate)
    return channels[:, :stated] if channels.shape[1] - stated <= _MOST_PADDING else channels


def _seconds_of(stream: av.AudioStream) -> Fraction | None:
    return stream.duration * stream.time_base if stream.duration and stream.time_base else None


def _cut_short(name: str) -> EartestError:
    return EartestError(
        f"{name} is cut short or damaged: part of its audio is not there. Copy or download it "
        "again, or, if it is meant to be so, save it anew from an audio editor."
    )


def _rate_and_channels(frame: av.AudioFrame) -> tuple[int, int]:
    return frame.rate, frame.layout.nb_channels


def _as_floats(frame: av.AudioFrame) -> Floats:
    """With a row for each channel."""
    samples = frame.to_ndarray()
    if not frame.format.is_planar:
        samples = samples.reshape(frame.samples, -1).T
    floats = samples.astype(np.float32)
    if samples.dtype.kind == "f":
        return floats
    full_scale = np.float32(2 ** (8 * samples.dtype.itemsize - 1))
    return (floats - full_scale if samples.dtype.kind == "u" else floats) / full_scale


def _to_mono(channels: Floats, rate: int) -> Floats:
    """The mean of the rows. Wherever they cancel, as in opposite phase, one row stands in."""
    if len(channels) == 1:
        return np.ravel(channels)
    mean: Floats = channels.mean(axis=0)
    window = round(_WINDOW_SECONDS * rate)
    starts = np.arange(0, len(mean), window)
    # Each has a row for each window. Variance is power without any constant offset.
    powers = np.array([[row[at : at + window].var() for row in channels] for at in starts])
    power_of_mean = np.array([mean[at : at + window].var() for at in starts])
    power_if_unrelated = powers.mean(axis=1) / len(channels)
    cancels = power_of_mean < _CANCELLED_SHARE * power_if_unrelated
    if not cancels.any():
        return mean

    stand_in = channels[powers[cancels].sum(axis=0).argmax()]
    # It fades in and out over the neighbouring windows, so that the change makes no click.
    cancels_at_edge = np.r_[cancels, False] | np.r_[False, cancels]
    edges = np.r_[starts, len(mean)]
    share = np.interp(np.arange(len(mean)), edges, cancels_at_edge).astype(np.float32)
    return np.asarray(share * stand_in + (1 - share) * mean)
