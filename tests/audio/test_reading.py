"""Users' audio files are read whole, or refused with the true cause."""

import io
import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import av
import numpy as np
import pytest
import soundfile
from av.stream import Disposition
from helpers import DATA, Coin, pitch, tone

import eartest
from eartest import EartestError
from eartest.audio.decoding import stated_seconds
from eartest.audio.io import encode_wav, read_audio, resample
from eartest.audio.level import peak_db, rms_db

RATE = 48_000
LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n"
FORMS = {
    "wav": ("wav", "pcm_s16le"),
    "aiff": ("aiff", "pcm_s16be"),
    "flac": ("flac", "flac"),
    "mp3": ("mp3", "libmp3lame"),
    "aac": ("adts", "aac"),
    "m4a": ("ipod", "aac"),
    "webm": ("webm", "libopus"),
    "opus": ("ogg", "libopus"),
    "flac in ogg": ("ogg", "flac"),
    "au": ("au", "pcm_s16be"),
    "caf": ("caf", "pcm_s16le"),
}


class Pipe:
    """Its writer cannot go back to put the length in the header."""

    def __init__(self, file):
        self.write = file.write


def sound():
    """Three seconds. Noise takes many bits, so a length guessed from the start is too short."""
    samples = tone(440, 3, RATE)
    samples[: RATE // 2] += np.random.default_rng(0).uniform(-0.3, 0.3, RATE // 2)
    return samples


@cache
def encoded(form, *, piped=False):
    container, codec = FORMS.get(form, form)
    file = io.BytesIO()
    options = {"movflags": "frag_keyframe+empty_moov"} if piped and form == "m4a" else {}
    with av.open(Pipe(file) if piped else file, "w", container, options=options) as output:
        variable_rate = {"flags": "+qscale", "global_quality": "236"} if form == "mp3" else {}
        stream = output.add_stream(codec, rate=RATE, layout="mono", options=variable_rate)
        frame = av.AudioFrame.from_ndarray(sound()[None], format="flt", layout="mono")
        frame.rate, frame.pts = RATE, 0
        output.start_encoding()  # Or a FLAC file would know its length before it is begun.
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def wav(samples, rate=16_000, subtype="PCM_16", container="WAV"):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=container)
    return file.getvalue()


def seconds_of(content):
    return len(read_audio(content)) / 16_000


@pytest.mark.parametrize("piped", [False, True], ids=["saved", "piped"])
@pytest.mark.parametrize("form", FORMS)
def test_valid_audio_is_read_whole(form, piped):
    samples = read_audio(encoded(form, piped=piped))
    assert len(samples) / 16_000 == pytest.approx(3, abs=0.07)
    assert pitch(samples[-20_000:-4000]) == 440


@pytest.mark.parametrize(
    ("form", "piped", "seconds"),
    [
        ("wav", False, 3),
        ("wav", True, 3),
        ("mp3", False, 3),
        ("flac", False, 3),
        ("flac", True, None),
    ],
)
def test_a_header_gives_the_length_if_it_can(form, piped, seconds):
    assert stated_seconds(io.BytesIO(encoded(form, piped=piped)), "take") == seconds


@pytest.mark.parametrize("frames", [800, 5000, 16_000, 100_000])
def test_vorbis_of_any_length_is_read_to_its_last_sample(frames):
    file = io.BytesIO()
    soundfile.write(file, tone(300, 7)[:frames], 16_000, format="OGG")
    expected, _ = soundfile.read(io.BytesIO(file.getvalue()))
    assert np.abs(read_audio(file.getvalue()) - expected).max() < 1e-5


@pytest.mark.parametrize(
    "stated", [0, 2000, 2_000_000_000, 0x7FFF_F000, 2**31, 0xFFFF_FFFF, 32_044]
)
def test_a_wav_is_read_whole_whatever_length_it_states(stated):
    content = bytearray(encode_wav(tone(300)))
    content[40:44] = stated.to_bytes(4, "little")
    assert np.abs(read_audio(bytes(content)) - tone(300)).max() < 2e-5


def test_an_aiff_file_from_sox_is_read_although_it_states_hours():
    content = bytearray(encoded("aiff"))
    frames_at, size_at = content.index(b"COMM") + 10, content.index(b"SSND") + 4
    content[frames_at : frames_at + 4] = (0x3F80_0000).to_bytes(4)
    content[size_at : size_at + 4] = (0x7F00_0008).to_bytes(4)
    assert seconds_of(bytes(content)) == 3


@pytest.mark.parametrize("container", ["WAV", "FLAC"])
def test_16_bits_at_16_khz_are_read_exactly(container):
    numbers = np.random.default_rng(0).integers(-32_768, 32_768, 20_001, dtype=np.int16)
    assert np.array_equal(read_audio(wav(numbers, container=container)) * 32_768, numbers)


@pytest.mark.parametrize("default", [0, 1])
def test_the_default_track_is_read(default):
    file, pitches = io.BytesIO(), (440, 880)
    with av.open(file, "w", "ipod") as output:
        tracks = [output.add_stream("aac", rate=RATE, layout="mono") for _ in pitches]
        tracks[default].disposition = Disposition.default
        for track, hertz in zip(tracks, pitches, strict=True):
            frame = av.AudioFrame.from_ndarray(tone(hertz, 1, RATE)[None], "flt", "mono")
            frame.rate, frame.pts = RATE, 0
            output.mux([*track.encode(frame), *track.encode(None)])
    assert pitch(read_audio(file.getvalue())) == pitches[default]


def test_a_track_in_an_unknown_codec_is_named():
    with pytest.raises(EartestError, match="a codec that FFmpeg cannot decode"):
        read_audio(encoded("webm").replace(b"A_OPUS", b"A_NONE"))


@pytest.mark.parametrize("form", ["mp3", "opus"])
def test_joined_files_are_read_to_the_end(form):
    assert seconds_of(encoded(form) * 2) == pytest.approx(6, abs=0.1)


@pytest.mark.parametrize("form", ["wav", "mp3", "flac"])
def test_a_tag_after_the_audio_changes_nothing(form):
    tagged = encoded(form) + b"TAG" + b"A title".ljust(125, b"\0")
    assert np.array_equal(read_audio(tagged), read_audio(encoded(form)))


def test_a_chunk_after_the_samples_is_not_taken_for_sound():
    notes = b"LIST" + (400).to_bytes(4, "little") + b"x" * 400
    assert seconds_of(encode_wav(tone(300)) + notes) == 1


@pytest.mark.parametrize("share", [0.61, 0.97])
@pytest.mark.parametrize(
    ("form", "piped"),
    [*((form, False) for form in FORMS), *((form, True) for form in ("mp3", "webm", "flac"))],
)
def test_a_file_that_is_cut_short_is_named(form, piped, share):
    content = encoded(form, piped=piped)
    with pytest.raises(EartestError, match="take is cut short"):
        read_audio(content[: int(len(content) * share)], "take")


def cut(content):
    return content[: int(len(content) * 0.61)]


def middle_packet(content):
    with av.open(io.BytesIO(content)) as container:
        spans = [(packet.pos, packet.size) for packet in container.demux() if packet.size]
    return spans[len(spans) // 2]


def cut_between_packets(content):
    start, _ = middle_packet(content)
    return content[:start]


def without_a_packet(content):
    start, size = middle_packet(content)
    return content[:start] + content[start + size :]


def with_hole(content):
    middle, junk = len(content) // 2, np.random.default_rng(1).bytes(2000)
    return content[:middle] + junk + content[middle + len(junk) :]


@pytest.mark.parametrize("form", ["flac", "mp3", "m4a", "webm", "opus"])
def test_a_file_with_a_hole_is_refused(form):
    with pytest.raises(EartestError, match=r"damaged|corrupt"):
        read_audio(with_hole(encoded(form)))


def by_ffmpeg_alone(content):
    with av.open(io.BytesIO(content)) as container:
        return np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])


# A case for each check in `audio/losses.py`. If FFmpeg comes to refuse one, its check can go.
SILENT_LOSSES = {
    "size of a WAV's samples": (lambda: encoded("wav"), cut_between_packets),
    "size of an AIFF's samples": (lambda: encoded("aiff"), cut_between_packets),
    "size of an RF64's samples": (lambda: wav(sound(), RATE, container="RF64"), cut),
    "Ogg pages": (lambda: encoded("opus"), cut),
    "MP4 boxes": (lambda: encoded("m4a", piped=True), cut_between_packets),
    "Matroska elements": (lambda: encoded("webm", piped=True), cut),
    "count of MP3 frames": (lambda: encoded("mp3"), cut_between_packets),
    "size of the last MP3 frame": (lambda: encoded("mp3", piped=True), cut),
    "length of an AU": (lambda: encoded("au"), cut_between_packets),
    "length of a FLAC": (lambda: encoded("flac"), cut_between_packets),
    "length of a SPHERE": (lambda: wav(sound(), RATE, container="NIST"), cut_between_packets),
    "length of an Ogg": (lambda: encoded("opus"), with_hole),
    "length of a WavPack": (lambda: encoded(("wv", "wavpack")), cut_between_packets),
    "times of FLAC frames": (lambda: encoded("flac", piped=True), without_a_packet),
    "size of the last packet": (lambda: encoded("caf"), cut),
}


@pytest.mark.parametrize("check", SILENT_LOSSES)
def test_what_ffmpeg_alone_loses_without_an_error_is_refused(check):
    make, spoil = SILENT_LOSSES[check]
    whole = make()
    assert seconds_of(whole) == pytest.approx(3, abs=0.07)
    assert len(by_ffmpeg_alone(spoil(whole))) < len(by_ffmpeg_alone(whole))
    with pytest.raises(EartestError, match="cut short or damaged"):
        read_audio(spoil(whole))


def test_ffmpeg_alone_stops_where_an_unfinished_wav_header_says():
    content = bytearray(encode_wav(tone(300)))
    content[40:44] = (2000).to_bytes(4, "little")
    assert (len(by_ffmpeg_alone(content)), len(read_audio(bytes(content)))) == (1000, 16_000)


def test_ffmpeg_alone_plays_a_flac_frame_that_fails_its_checksum():
    noise = np.random.default_rng(0).integers(-32_768, 32_768, 16_000, dtype=np.int16)
    content = bytearray(wav(noise, container="FLAC"))
    content[len(content) // 2] ^= 0x40
    assert np.count_nonzero(by_ffmpeg_alone(content) != noise) == 1
    with pytest.raises(EartestError, match="damaged"):
        read_audio(bytes(content))


def test_ffmpeg_alone_loses_the_end_of_short_vorbis():
    content = wav(tone(300)[:5000], subtype="VORBIS", container="OGG")
    assert len(by_ffmpeg_alone(content)) < len(read_audio(content)) == 5000


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (LFS_POINTER, "a Git LFS pointer.*git lfs pull"),
        (b"", "empty"),
        (b"<!DOCTYPE html><title>Sign in</title>", "a web page"),
    ],
)
def test_a_stand_in_for_audio_is_named_as_such(content, cause):
    Path("a.flac").write_bytes(content)
    with pytest.raises(EartestError, match=rf"a\.flac is {cause}"):
        read_audio(Path("a.flac"))


def test_the_content_counts_and_not_the_suffix():
    Path("a.mp3").write_bytes(encoded("webm"))
    assert len(read_audio(Path("a.mp3"))) == 48_000


def test_a_playlist_does_not_bring_in_another_file():
    Path("other.wav").write_bytes(encode_wav(tone(300)))
    Path("a.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(EartestError, match="is not"):
        read_audio(Path("a.wav"))


@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "FLOAT"])
def test_ordinary_stereo_is_the_mean_of_its_channels_to_the_last_bit(subtype):
    content = wav(np.random.default_rng(0).uniform(-0.5, 0.5, (44_100, 2)), 44_100, subtype)
    channels, _ = soundfile.read(io.BytesIO(content), dtype="float32")
    assert np.array_equal(read_audio(content), resample(channels.mean(axis=1), 44_100, 16_000))


@pytest.mark.parametrize("right_gain", [-1, -0.8])
def test_channels_in_opposite_phase_keep_their_sound(right_gain):
    samples = read_audio(wav(np.stack([tone(500), right_gain * tone(500)], axis=1)))
    assert np.abs(samples - tone(500)).max() < 1e-4


def test_channels_that_cancel_for_a_while_keep_all_of_their_sound():
    left = np.concatenate([tone(300, 4), tone(500, 0.6)])
    right = np.concatenate([tone(300, 4), -tone(500, 0.6)])
    assert np.abs(read_audio(wav(np.stack([left, right], axis=1))) - left).max() < 1e-4


@pytest.mark.parametrize("offset", [0.0, 0.2])
def test_silence_is_read_as_silence(offset):
    samples = read_audio(wav(np.full(44_100, offset), 44_100))
    assert (len(samples), peak_db(samples) < -100) == (16_000, True)


def test_floats_beyond_full_scale_are_brought_within_it():
    samples = read_audio(wav(tone(500) * 32_768, subtype="FLOAT"))
    assert (peak_db(samples), rms_db(samples)) == pytest.approx((0, -3), abs=0.1)


@pytest.mark.parametrize(
    ("samples", "cause"),
    [(tone(2000, 0.001, RATE), "lasts only 1.0 ms"), (tone(12_000, 1, RATE), "above 8 kHz")],
)
def test_audio_of_which_nothing_would_be_left_is_refused(samples, cause):
    with pytest.raises(EartestError, match=cause):
        read_audio(wav(samples, RATE))


def dataset_of(contents):
    Path("set").mkdir()
    records = []
    for name, content in contents.items():
        Path(f"set/sr_{name}.wav").write_bytes(content)
        ids = {"template_id": "sr_0", "question_id": "sr_000", "instance_id": f"sr_{name}"}
        records.append(ids | {"question": "Is it a dog?", "slots": {}, "answer": "yes"})
    Path("set/metadata.json").write_text(json.dumps(records))
    return "set"


def test_the_audit_gives_each_true_cause():
    contents = {
        "cut": wav(tone(300))[:9000],
        "offset": wav(np.full(44_100, 0.2), 44_100),
        "opposed": wav(np.stack([tone(500), -tone(500)], axis=1)),
        "pointer": LFS_POINTER,
    }
    found = {each.item: each.detail for each in eartest.audit(dataset_of(contents)).defects}
    assert sorted(found) == ["sr_cut", "sr_offset", "sr_pointer"]
    assert "cut short" in found["sr_cut"]
    assert "no sound" in found["sr_offset"]
    assert "Git LFS" in found["sr_pointer"]


def test_a_run_sends_the_sound_of_opposed_channels_and_a_silent_item_as_it_is():
    contents = {"0": wav(np.stack([tone(500), -tone(500)], axis=1)), "1": wav(0 * tone(500))}
    model = Coin()
    eartest.evaluate(model, dataset_of(contents), out="run")
    assert sorted(round(float(each.audio.max()), 2) for each in model.requests) == [0, 0.3]


def test_a_generated_set_is_heard_without_loading_ffmpeg_or_the_names_of_languages():
    program = (
        "import sys, eartest; dataset = eartest.open_dataset(sys.argv[1]); "
        "dataset.audio(dataset.items[0]); print(sorted({'av', 'langcodes'} & set(sys.modules)))"
    )
    command = [sys.executable, "-c", program, DATA / "formats" / "1" / "dataset"]
    assert subprocess.run(command, capture_output=True, text=True, check=True).stdout == "[]\n"


def test_a_whole_flac_file_whose_end_looks_like_another_frame_is_read():
    whole = (DATA / "false_last_frame.flac").read_bytes()
    assert len(read_audio(whole)) == 8000
    with pytest.raises(EartestError, match="cut short"):
        read_audio(whole[:-40])
