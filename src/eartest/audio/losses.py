"""Finding the audio that FFmpeg would lose without a word.

It takes the end of a file for the end of its audio, trusts a length that is too small, and skips
what it cannot parse. The tests show it doing so for each check here.
"""

import io
import re
from collections.abc import Sequence
from typing import BinaryIO, Literal, NamedTuple

import av

ByteOrder = Literal["little", "big"]

# A program that writes to a pipe cannot go back to its header, and puts 0, or 1 to 4 GB, there.
_SMALLEST_PLACEHOLDER = 10**9
_MOST_MENDED_BYTES = 2**31 - 1
_CAF_PLACEHOLDER = b"data" + b"\xff" * 8
_CAF_HEADER_BYTES = 8192
# Some programs count the header, or a padding byte that they never write, as part of the samples.
_SLACK_BYTES = 128
# The formats whose length FFmpeg does not guess, and by how many seconds a whole file may be short.
_LENGTH_TOLERANCES = {
    "au": 0.005,
    "flac": 0.005,
    "nistsphere": 0.005,
    "ogg": 0.1,  # Opus counts its own warm-up.
    "wv": 0.005,
}
_TAGS = (b"ID3", b"TAG", b"APETAGEX")
_CHUNK_NAME = re.compile(rb"[A-Za-z_][\w ]{3}")
_OGG_PAGE_HEADER = 27
_MATROSKA_MAGIC = b"\x1a\x45\xdf\xa3"
_MATROSKA_HOLDERS_OF_AUDIO = (b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75")  # Segment and Cluster.
_LONGEST_MP3_FRAME = 1441
_MPEG_1_KILOBITS = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_MPEG_2_KILOBITS = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
# After the name come four bytes of flags, the lowest of which says that a count of frames follows.
_MP3_FRAME_COUNT = re.compile(rb"(?:Xing|Info)\0\0\0[\x01\x03\x05\x07\x09\x0b\x0d\x0f](.{4})", re.S)


class Content:
    """A file's bytes, read only where they are asked for."""

    def __init__(self, file: BinaryIO) -> None:
        self.file = file
        self.size = file.seek(0, io.SEEK_END)

    def at(self, position: int, count: int) -> bytes:
        self.file.seek(position)
        return self.file.read(count)

    def number_at(self, position: int, count: int, order: ByteOrder = "big") -> int:
        return int.from_bytes(self.at(position, count), order)


class _SampleChunk(NamedTuple):
    """The part of a WAV or AIFF file that holds the samples."""

    start: int
    stated_size: int
    order: ByteOrder


def with_true_length(content: Content) -> Content:
    """Mend the header of a WAV or AIFF file whose writer never came back to finish it."""
    chunk = _sample_chunk(content)
    if chunk is None or not _is_unfinished(content, chunk):
        return content
    mended = bytearray(content.at(0, min(content.size, _MOST_MENDED_BYTES)))
    for start in (8, chunk.start):  # Of the outermost chunk, and of the samples.
        mended[start - 4 : start] = (len(mended) - start).to_bytes(4, chunk.order)
    return Content(io.BytesIO(mended))


def _sample_chunk(content: Content) -> _SampleChunk | None:
    kind = content.at(0, 4)
    if kind not in (b"RIFF", b"FORM"):
        return None
    order: ByteOrder = "little" if kind == b"RIFF" else "big"
    position = 12
    while _CHUNK_NAME.fullmatch(name := content.at(position, 4)):
        size = content.number_at(position + 4, 4, order)
        if name in (b"data", b"SSND"):
            return _SampleChunk(start=position + 8, stated_size=size, order=order)
        position += 8 + size + size % 2
    return None


def _is_unfinished(content: Content, chunk: _SampleChunk) -> bool:
    end = chunk.start + chunk.stated_size
    if end > content.size:
        return chunk.stated_size >= _SMALLEST_PLACEHOLDER
    if content.size - end <= _SLACK_BYTES:
        return False
    if content.at(end, 1) == b"\0":  # Chunks are padded to an even size, by most programs.
        end += chunk.stated_size % 2
    following = content.at(end, 8)
    size = int.from_bytes(following[4:], chunk.order)
    is_chunk = _CHUNK_NAME.match(following) and size <= content.size - end
    return not (is_chunk or following.startswith(_TAGS))


def ends_early(content: Content) -> bool:
    """Whether the file stops inside one of its own parts. False for a kind that is not known."""
    head = content.at(0, 8)
    if chunk := _sample_chunk(content):
        return chunk.start + chunk.stated_size > content.size + _SLACK_BYTES
    if head.startswith(b"RF64"):
        return content.number_at(28, 8, "little") > content.size  # The size of the samples.
    if head.startswith(b"OggS"):
        return _ogg_ends_early(content)
    if head.endswith(b"ftyp"):
        return _mp4_ends_early(content)
    return head.startswith(_MATROSKA_MAGIC) and _matroska_ends_early(content)


def _ogg_ends_early(content: Content) -> bool:
    """The flag that marks the last page is no guide: recorders often leave it out."""
    position = 0
    while content.at(position, 4) == b"OggS":
        segments = content.number_at(position + _OGG_PAGE_HEADER - 1, 1)
        segment_sizes = content.at(position + _OGG_PAGE_HEADER, segments)
        position += _OGG_PAGE_HEADER + segments + sum(segment_sizes)
    return position > content.size


def _mp4_ends_early(content: Content) -> bool:
    position = 0
    while content.at(position + 4, 4).isalpha() and not content.at(position, 8).startswith(_TAGS):
        size = content.number_at(position, 4)
        if size == 1:  # The size is too large for this field, and follows the box's name.
            size = content.number_at(position + 8, 8)
        if size == 0:  # The box runs to the end of the file.
            return False
        position += size
        if position > content.size:
            return True
    return False


def _matroska_ends_early(content: Content) -> bool:
    position = 0
    while position < content.size:
        element = content.at(position, _width_of_number(content, position))
        position += len(element)
        width = _width_of_number(content, position)
        if width > 8:  # No element is so long: the file has ended, or only padding is left.
            return any(element)
        all_ones = (1 << 7 * width) - 1
        size = content.number_at(position, width) & all_ones
        position += width
        if size == all_ones:  # A browser leaves sizes open, and the elements inside follow.
            continue
        if position + size > content.size:
            return True
        if element not in _MATROSKA_HOLDERS_OF_AUDIO:
            position += size
    return position > content.size


def _width_of_number(content: Content, position: int) -> int:
    """In Matroska, a number has as many further bytes as it has leading zero bits."""
    return 9 - content.number_at(position, 1).bit_length()


class Decoded(NamedTuple):
    """All that FFmpeg made of one track."""

    packets: "list[av.Packet[av.AudioStream]]"
    refused: list[int]  # The places of the packets that did not decode.
    frames: list[av.AudioFrame]


def lacks_audio(content: Content, stream: av.AudioStream, decoded: Decoded) -> bool:
    """Whether a track gave less than it should. It has at least one packet."""
    kind = stream.container.format.name
    if kind == "mp3":
        return _mp3_lacks_audio(content, stream.rate, decoded)
    # After a whole FLAC file, FFmpeg sometimes finds one more packet, so its length decides.
    if decoded.refused and not (kind == "flac" and stream.duration):
        return True
    if kind in _LENGTH_TOLERANCES:
        seconds = sum(frame.samples / frame.rate for frame in decoded.frames)
        return seconds < _seconds_due(stream, decoded.frames) - _LENGTH_TOLERANCES[kind]
    # A WAV file has been checked already, with allowance for headers that are slightly out.
    if kind == "wav" or (kind == "caf" and _CAF_PLACEHOLDER in content.at(0, _CAF_HEADER_BYTES)):
        return False
    return decoded.packets[-1].is_corrupt


def _seconds_due(stream: av.AudioStream, frames: Sequence[av.AudioFrame]) -> float:
    """The length that a track states, or else the time between its first and last frames."""
    if stream.duration and stream.time_base:
        # Audio that is taken from a broadcast keeps the broadcast's clock.
        return float((stream.duration - max(stream.start_time or 0, 0)) * stream.time_base)
    if not frames or frames[0].time is None or frames[-1].time is None:
        return 0
    return frames[-1].time + frames[-1].samples / frames[-1].rate - frames[0].time


def _mp3_lacks_audio(content: Content, rate: int, decoded: Decoded) -> bool:
    packets = [bytes(packet) for packet in decoded.packets]
    # What does not decode is only padding if it comes last, and no audio from the first tag on.
    tags = (place for place, packet in enumerate(packets) if packet.startswith(_TAGS))
    if decoded.refused and decoded.refused[0] + 1 < next(tags, len(packets)):
        return True
    # Encoders differ on whether the header counts as a frame.
    if len(packets) + 1 < _stated_mp3_frames(content, decoded.packets[0].pos or 0):
        return True
    return _is_partial_mp3_frame(packets[-1], rate)


def _stated_mp3_frames(content: Content, first_frame_at: int) -> int:
    """The count in the header just before an MP3's first frame of audio, or 0 if it has none."""
    start = max(first_frame_at - _LONGEST_MP3_FRAME, 0)
    found = _MP3_FRAME_COUNT.search(content.at(start, first_frame_at - start))
    return int.from_bytes(found[1]) if found else 0


def _is_partial_mp3_frame(frame: bytes, rate: int) -> bool:
    """Whether an MP3 frame has fewer bytes than its bit rate calls for."""
    is_layer_3 = len(frame) > 2 and frame[0] == 0xFF and frame[1] & 0xE6 == 0xE2
    if not is_layer_3:
        return False
    kilobits, samples = (_MPEG_1_KILOBITS, 1152) if rate >= 32_000 else (_MPEG_2_KILOBITS, 576)
    return len(frame) < samples * kilobits[frame[2] >> 4] * 1000 // 8 // rate
