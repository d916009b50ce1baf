"""What a file's structure says about whether all of it is there.

A decoder takes the end of a file for the end of its audio, and trusts the length in a header.
"""

import io
import re
from collections.abc import Callable
from typing import BinaryIO, Literal, NamedTuple

ByteOrder = Literal["little", "big"]

# A program that writes to a pipe cannot go back to its header, and puts 0 or about 2 or 4 GB there.
_PLACEHOLDER_SIZE = 0x7F00_0000
# Some programs count the header, or a padding byte that they never write, as part of the samples.
_SLACK_BYTES = 128
TAGS = (b"ID3", b"TAG", b"APETAGEX")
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
    mended = bytearray(content.at(0, min(content.size, _PLACEHOLDER_SIZE)))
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
    if chunk.stated_size >= _PLACEHOLDER_SIZE:
        return True
    end = chunk.start + chunk.stated_size
    if content.size - end <= _SLACK_BYTES:
        return False
    if content.at(end, 1) == b"\0":  # Chunks are padded to an even size, by most programs.
        end += chunk.stated_size % 2
    following = content.at(end, 8)
    size = int.from_bytes(following[4:], chunk.order)
    is_chunk = _CHUNK_NAME.match(following) and size <= content.size - end
    return not (is_chunk or following.startswith(TAGS))


def ends_early(content: Content) -> bool:
    """Whether the file stops inside one of its own parts. False for a kind that is not known."""
    head = content.at(0, 8)
    return any(check(content) for magic, check in _CHECKS if re.match(magic, head, re.S))


def _chunks_end_early(content: Content) -> bool:
    chunk = _sample_chunk(content)
    return chunk is not None and chunk.start + chunk.stated_size > content.size + _SLACK_BYTES


def _rf64_ends_early(content: Content) -> bool:
    return content.number_at(28, 8, "little") > content.size  # The size of the samples.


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
    while content.at(position + 4, 4).isalpha() and not content.at(position, 8).startswith(TAGS):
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


_CHECKS: tuple[tuple[bytes, Callable[[Content], bool]], ...] = (
    (b"RIFF|FORM", _chunks_end_early),
    (b"RF64", _rf64_ends_early),
    (b"OggS", _ogg_ends_early),
    (b"....ftyp", _mp4_ends_early),
    (_MATROSKA_MAGIC, _matroska_ends_early),
)


def stated_mp3_frames(content: Content, first_frame_at: int) -> int:
    """The count in the header just before an MP3's first frame of audio, or 0 if it has none."""
    start = max(first_frame_at - _LONGEST_MP3_FRAME, 0)
    found = _MP3_FRAME_COUNT.search(content.at(start, first_frame_at - start))
    return int.from_bytes(found[1]) if found else 0


def is_partial_mp3_frame(frame: bytes, rate: int) -> bool:
    """Whether an MP3 frame has fewer bytes than its bit rate calls for."""
    is_layer_3 = len(frame) > 2 and frame[0] == 0xFF and frame[1] & 0xE6 == 0xE2
    if not is_layer_3:
        return False
    kilobits, samples = (_MPEG_1_KILOBITS, 1152) if rate >= 32_000 else (_MPEG_2_KILOBITS, 576)
    return len(frame) < samples * kilobits[frame[2] >> 4] * 1000 // 8 // rate
