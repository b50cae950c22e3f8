"""A user's own recordings: a folder whose subfolders, names or columns give the domains and the labels."""

from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from harda.configs import check
from harda.configs.schema import DatasetPreset
from harda.data.reading.checks.levels import Levels
from harda.data.reading.classes import Classes
from harda.data.reading.ledger import MAJORITY, Ledger
from harda.data.reading.options import FolderOptions, ReadOptions, some
from harda.data.reading.reader import read_every
from harda.data.reading.study import Found, Study, held_out, places_named, settle
from harda.data.reading.study_text import stop, write_study
from harda.data.recording import Part, Recording
from harda.data.sensors import split_channel
from harda.data.splits import is_too_short_to_cut, split_clips, split_in_blocks
from harda.data.writing import Prepared
from harda.errors import HardaError

USUAL_RATE_HZ = 50.0
MOST_SAMPLES_A_WINDOW = 100_000


def read(path: Path | None, **options: Any) -> Prepared:
    """The options are the fields of `FolderOptions` and `ReadOptions`. A key of `units` may be "domain:sensor".

    Where a question is open, a study file is written into the working folder, and the error names both.
    """
    return _read(path, options, None)


def rehearse(path: Path, write_to: Path | None, **options: Any) -> Prepared:
    """Read a folder as `read` does, and keep only the notes and the ledger. The study goes to `write_to`."""
    prepared = _read(path, options, write_to)
    deque(prepared.parts, maxlen=0)
    return prepared


def _read(path: Path | None, given: dict[str, Any], write_to: Path | None) -> Prepared:
    if path is None or not path.exists():
        raise HardaError(f"{path or 'Name'} must be a folder of recordings: prepare recordings FOLDER")
    own_options = {key: value for key, value in given.items() if key in FolderOptions.model_fields}
    options = check(ReadOptions, {key: value for key, value in given.items() if key not in own_options}, "Options")
    in_study = options.study.options_of(FolderOptions) if options.study else {}
    own = check(FolderOptions, in_study | own_options, "Options")
    study = settle(path, own, options.model_copy(update={"phase": False}))
    own = study.own
    sound = [each for each in study.found if each.channels and study.doubted.isdisjoint(each.entry.places)]
    if not sound or not (channels := _common_channels(sound, study)):
        stop(study, given, write_to)
    rate_hz, stride = _common_rate(sound, study), own.stride or own.window / 2
    if not 2 <= own.window * rate_hz <= MOST_SAMPLES_A_WINDOW or stride * rate_hz < 0.5:
        raise HardaError(
            f"At {rate_hz:g} Hz, a window must have 2 to {MOST_SAMPLES_A_WINDOW:,} samples and the stride at least 1. "
            "Change --window, --stride or --rate."
        )
    is_csi = all("subcarrier" in channel for channel in channels)
    modality = "csi" if is_csi else "imu" if any(split_channel(channel)[0] for channel in channels) else None
    values = {"modality": modality, "window_seconds": own.window, "stride_seconds": stride}
    prepared = Prepared(DatasetPreset.model_validate(values | {"label": MAJORITY}))
    all_captures = not any(each.entry.tables for each in sound)
    phase = options.phase if "phase" in options.model_fields_set else all_captures
    common = study.options.model_copy(update={"channels": channels, "rate": rate_hz, "phase": phase})
    ledger = Ledger(study, round(own.window * rate_hz), max(round(stride * rate_hz), 1))

    def parts() -> Iterator[Part]:
        """After a question the rest is still read, so that all can be answered at once."""
        for part in map(ledger.count, _split(_recordings(sound, common, ledger), ledger)):
            if not study.questions:
                yield part
            del part  # before the next recording is read
        if ledger.recordings:
            ledger.check()
        if study.questions:
            stop(study, given, write_to)
        if write_to:
            write_study(study, given, write_to)
        prepared.notes, prepared.ledger = ledger.summary(), ledger.record()

    prepared.parts = parts()
    return prepared


def _common_channels(found: list[Found], study: Study) -> tuple[str, ...]:
    """None, where that would lose what the recordings are about."""
    first, have, asked = found[0], [set(each.channels) for each in found], study.options.channels
    channels = asked or tuple(name for name in first.channels if all(name in own for own in have))
    everywhere = dict.fromkeys(name for each in found for name in each.channels)
    left_out = [name for name in everywhere if name not in channels]
    if not asked and (not channels or ("acc_x" in left_out and not any(split_channel(name)[0] for name in channels))):
        usual = max(found, key=lambda each: have.count(set(each.channels)))
        odd = [each for each in found if not set(each.channels) & set(usual.channels) - set(channels)] or found
        study.ask(
            f"The recordings have no {'sensor' if channels else 'channel'} in common: {odd[0].entry.path} has "
            f"{some(odd[0].channels, 9)}, and {usual.entry.path} has {some(usual.channels, 9)}. "
            "Name the columns with --columns, choose --channels, or leave files out with --skip.",
            *(place for each in odd for place in each.entry.places),
        )
        return ()
    if left_out:
        lacking = next((each for each in found if left_out[0] not in each.channels), None)
        reason = f", as {lacking.entry.path} lacks {left_out[0]}" if lacking and not asked else ""
        study.notes.append(f"Left out the channels {some(left_out, 15)}{reason} (--channels).")
    return channels


def _common_rate(found: list[Found], study: Study) -> float:
    if study.options.rate:
        return study.options.rate
    slowest = min(found, key=lambda each: each.rate_hz)
    rate_hz = USUAL_RATE_HZ if slowest.rate_hz > 0.95 * USUAL_RATE_HZ else round(2 * slowest.rate_hz) / 2
    study.notes.append(
        f"Resampled to {rate_hz:g} Hz; the slowest, {slowest.entry.path}, has {slowest.rate_hz:.4g} Hz (--rate)."
    )
    return rate_hz


def _recordings(found: list[Found], options: ReadOptions, ledger: Ledger) -> Iterator[tuple[Found, str, Recording]]:
    """Each with its domain, and with its classes spelled as that first spelled them, so that no other can change it."""
    study, levels = ledger.study, Levels()
    classes: dict[str, Classes] = defaultdict(Classes)
    written: dict[str, str] = {}  # each domain's name, before its commas went
    for each in found:
        try:
            for keys, hashes, recording in read_every(each.entry, options.for_domain(each.domain or "")):
                name = each.domain or keys.get(each.key) or "none"
                domain = " ".join(name.replace(",", " ").split()) if "," in name else name  # as --source takes commas
                if written.setdefault(domain, name) != name:
                    raise HardaError(
                        f"The domains {written[domain]!r} and {name!r} differ only by a comma. Rename one."
                    )
                codes = [classes[domain].code(label, f"The domain {domain}") for label in recording.classes]
                recording = replace(recording, classes=tuple(classes[domain].names[code] for code in codes))
                levels.add(domain, recording)
                ledger.add(domain, "" if options.domain_column else keys.get("person", ""), hashes, recording)
                yield each, domain, recording
                del recording  # before the next one is read
        except HardaError as error:
            study.ask(error, *places_named(each, error))
    study.notes += [f"{old!r} is the domain {new!r}, with no comma." for new, old in written.items() if new != old]
    if not study.questions:
        options.refuse_other_domains(list(written.values()))
    try:
        levels.check(study.notes)
    except HardaError as error:
        study.ask(error)


def _split(recordings: Iterator[tuple[Found, str, Recording]], ledger: Ledger) -> Iterator[Part]:
    length, is_test, by_signal = ledger.length, held_out(ledger.study), ledger.study.own.split == "auto"
    clips: dict[str, list[Recording]] = defaultdict(list)
    for found, domain, recording in recordings:
        if found in is_test:
            yield Part(recording, domain, "test" if is_test[found] else "train")
        elif by_signal and length <= len(recording.signal) and is_too_short_to_cut(recording, length):
            clips[domain].append(recording)
        else:
            yield from (
                Part(block, domain, split) for block, split in split_in_blocks(recording, length, ledger.stride)
            )
        del recording
    for domain, own_clips in clips.items():
        yield from (Part(clip, domain, split) for clip, split in split_clips(own_clips))
