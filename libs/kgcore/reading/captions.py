"""Reads WebVTT and SubRip captions as running text, with a paragraph for each turn of a speaker."""

import html
import io
import re

import webvtt

from kgcore.errors import Rejected
from kgcore.reading.content import Content

_TIMING = re.compile(r"^[\d:., \t]++-->.*+\n++(?!(?:.*+\n)?.*-->).", re.MULTILINE)
_TURN = re.compile(r"(?=<v[ .])")
_POSITION = re.compile(r"\{\\[^{}]*+\}")


def read_captions(text: str) -> Content:
    text = "\n".join(" ".join(line.split()) for line in text.strip().replace("< ", "&lt; ").splitlines())
    # YouTube starts a cue with a line that holds one space, and a blank line would end the cue.
    text = _TIMING.sub(lambda match: match[0].replace("\n\n", "\n"), text)
    cues = webvtt.from_buffer(io.StringIO(text), format="vtt" if text.startswith("WEBVTT") else "srt").captions
    # The library passes over a cue that it cannot parse.
    if sum(bool(cue.lines) for cue in cues) < len(_TIMING.findall(text)):
        raise Rejected("damaged_file", "A caption has a malformed time, or no blank line before it.")
    pieces: list[str] = []
    voice, previous = None, ""
    # A cue may hold the words of several speakers.
    for turn in (webvtt.Caption(text=part) for cue in cues for part in _TURN.split(cue.raw_text) if part.strip()):
        if turn.voice != voice:
            pieces.append(f"\n\n{turn.voice}:" if turn.voice else "\n")
            voice, previous = turn.voice, ""
        for line in filter(None, _POSITION.sub("", html.unescape(turn.text)).splitlines()):
            # Captions that roll up show each line twice.
            if line != previous:
                pieces.append(f" {line}" if voice else f"\n{line}")
            previous = line
    return Content("".join(pieces).strip())
