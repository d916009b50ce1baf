"""Decoding a user's audio file with FFmpeg: all of it, or an error that names the cause."""

from collections.abc import Iterator
from itertools import groupby
from typing import BinaryIO, NamedTuple

import av
import numpy as np
from av.container import InputContainer
from numpy.typing import NDArray

from eartest.audio import containers
from eartest.audio.containers import Content
from eartest.errors import EartestError

_OPTIONS = {
    # FFmpeg also knows playlists and scripts, which would have it open other files and addresses.
    "format_whitelist": "aac,aiff,amr,asf,au,caf,flac,matroska,mov,mp3,nistsphere,ogg,w64,wav,wv",
    "protocol_whitelist": "none",
    # A WAV file is read three times as fast in large packets that are not searched for formats.
    "max_size": "65536",
    "max_probe_packets": "1",
}
# The formats that state their length, and by how many seconds a whole file may fall short of it.
# For the others, FFmpeg may only be guessing from the size of the file.
_LENGTH_TOLERANCES = {
    "aiff": 0.005,
    "au": 0.005,
    "flac": 0.005,
    "nistsphere": 0.005,
    "ogg": 0.1,  # Opus counts its own warm-up.
    "wv": 0.005,
}
_LOWEST_RATE = 1000
_MOST_PADDING = 2048  # The samples with which a codec may fill up its last block.
_STAND_INS = {
    b"version https://git-lfs": "a Git LFS pointer, not audio. Fetch the audio with `git lfs pull`",
    b"/annex/objects/": "a git-annex pointer, not audio. Fetch the audio with `git annex get`",
    b"<!doctype html": "a web page, not audio. Download it again",
    b"<html": "a web page, not audio. Download it again",
    b"\x00\x05\x16\x07": "what macOS notes about another file, not audio. Leave it out",
}


class Passage(NamedTuple):
    """A stretch of audio with one rate and one set of channels. Most files are one passage."""

    channels: NDArray[np.float32]  # A row for each channel.
    rate: int


def decode(file: BinaryIO, name: str, max_seconds: float) -> list[Passage]:
    """Decode the first audio track of a file. `name` is for errors."""
    content = Content(file)
    _require_audio(content, name)
    content = containers.with_true_length(content)
    if containers.ends_early(content):
        raise _cut_short(name)
    try:
        with _open(content) as container:
            frames = _frames(container, content, name, max_seconds)
            passages = [
                Passage(np.concatenate([_as_floats(frame) for frame in alike], axis=1), rate)
                for (rate, _), alike in groupby(frames, _rate_and_channels)
            ]
            return _without_padding(passages, container.streams.audio[0])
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


def _open(content: Content) -> InputContainer:
    content.file.seek(0)
    return av.open(_Nameless(content.file), "r", options=_OPTIONS, metadata_errors="ignore")


def _frames(
    container: InputContainer, content: Content, name: str, max_seconds: float
) -> Iterator[av.AudioFrame]:
    """Yield the decoded frames, and raise afterwards if some of the audio was not there."""
    if not container.streams.audio:
        raise EartestError(f"{name} has no audio track.")
    stream = container.streams.audio[0]
    kind = container.format.name
    if kind == "flac":
        stream.codec_context.options = {"err_detect": "crccheck+explode"}
    read = _PacketReader(holds_tags=kind == "mp3")
    for packet in container.demux(stream):
        for frame in read.decode(packet):
            if frame.rate < _LOWEST_RATE:
                raise EartestError(f"{name} is corrupt: it states a rate of {frame.rate} Hz.")
            read.seconds += frame.samples / frame.rate
            if read.seconds > max_seconds + _MOST_PADDING / frame.rate:
                raise EartestError(f"{name} is longer than the limit of {max_seconds:g} s. Cut it.")
            yield frame
    if _lacks_audio(kind, stream, content, read):
        raise _cut_short(name)


class _PacketReader:
    """Decodes packets, and keeps what is needed to tell whether any are missing.

    Where a format `holds_tags` among its packets, faults from the first tag on are not damage.
    """

    def __init__(self, *, holds_tags: bool) -> None:
        self.seconds = 0.0
        self.count = 0
        self.first_at = 0
        self.last = b""
        self.last_was_short = False
        self.fault: av.InvalidDataError | None = None
        self._holds_tags = holds_tags
        self._has_met_a_tag = False

    def decode(self, packet: "av.Packet[av.AudioStream]") -> list[av.AudioFrame]:
        if packet.size:  # An empty packet follows the last.
            if self.fault and not self._has_met_a_tag:
                raise self.fault  # It was not in the last packet, so it is damage and not a cut.
            if not self.count:
                self.first_at = packet.pos or 0
            self.count += 1
            self.last, self.last_was_short = bytes(packet), packet.is_corrupt
            self._has_met_a_tag |= self._holds_tags and self.last.startswith(containers.TAGS)
        try:
            if packet.stream.codec.name == "vorbis" and packet.has_sidedata("skip_samples"):
                # FFmpeg trims a short file wrongly, so this is left to `_without_padding`.
                return packet.stream.decode(av.Packet(self.last))
            return packet.decode()
        except av.InvalidDataError as error:
            self.fault = error
            return []


def _lacks_audio(kind: str, stream: av.AudioStream, content: Content, read: _PacketReader) -> bool:
    if kind == "mp3":  # A fault in its last packet is only padding.
        # Encoders differ on whether the header counts as a frame.
        lacks_frames = read.count + 1 < containers.stated_mp3_frames(content, read.first_at)
        return lacks_frames or containers.is_partial_mp3_frame(read.last, stream.rate)
    # After a whole FLAC file, FFmpeg sometimes finds one more packet, so its length decides.
    if read.fault and not (kind == "flac" and stream.duration):
        return True
    if kind in _LENGTH_TOLERANCES and stream.duration and stream.time_base:
        # Audio that is taken from a broadcast keeps the broadcast's clock.
        stated = (stream.duration - max(stream.start_time or 0, 0)) * stream.time_base
        return read.seconds < stated - _LENGTH_TOLERANCES[kind]
    # A WAV file has been checked already, with allowance for headers that are slightly out.
    return read.last_was_short and kind != "wav"


def _without_padding(passages: list[Passage], stream: av.AudioStream) -> list[Passage]:
    is_padded = stream.codec.name == "vorbis" or stream.container.format.name.startswith("mov")
    if not (is_padded and len(passages) == 1 and stream.duration and stream.time_base):
        return passages
    ((channels, rate),) = passages
    stated = round(stream.duration * stream.time_base * rate)
    excess = channels.shape[1] - stated
    return [Passage(channels[:, :stated], rate)] if 0 < excess <= _MOST_PADDING else passages


def _cut_short(name: str) -> EartestError:
    return EartestError(
        f"{name} is cut short or damaged: part of its audio is not there. Copy or download it "
        "again, or, if it is meant to be so, save it anew from an audio editor."
    )


def _rate_and_channels(frame: av.AudioFrame) -> tuple[int, int]:
    return frame.rate, frame.layout.nb_channels


def _as_floats(frame: av.AudioFrame) -> NDArray[np.float32]:
    samples = frame.to_ndarray()
    if not frame.format.is_planar:
        samples = samples.reshape(frame.samples, -1).T
    floats = samples.astype(np.float32)
    if samples.dtype.kind == "f":
        return floats
    full_scale = np.float32(2 ** (8 * samples.dtype.itemsize - 1))
    return (floats - full_scale if samples.dtype.kind == "u" else floats) / full_scale
