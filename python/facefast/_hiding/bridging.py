"""Keeps a face hidden in the frames in which it is not found.

From each frame in which a track is seen for the last time, or the first, the look of the head is
followed forward, or back, until the face is seen again, leaves the picture or the shot ends.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from facefast._geometry.boxes import OUTWARD, iou
from facefast._hiding.glimpses import Glimpse, Pair
from facefast._hiding.marks import Mark, Sheet

Box = NDArray[np.float32]

# In seconds: a face is followed for so long at most, by what is known of its track so much later.
_LONGEST, _HINDSIGHT = 3.0, 0.5
# A track's evidence is the sum of its squared confidences. So much earns the longest time, and half
# of it a quarter: a false detection costs little, and a sure face is not let go.
_CERTAIN = 5.0
# At any rate of frames, a track with this evidence is followed for as many as it takes to search
# all rotations, and every track for two.
_LIKELY, _ROUND, _FEWEST = 0.25, 6, 2
# Every frame gives the background another chance to reach the threshold, so a track also needs the
# evidence of one sighting at this multiple of it, or of a clear one. A shot of so few frames is
# taken as photos are.
_PROOF, _BRIEF = 3, 12
# Slow motion would fill the memory: in no second do more frames count than these.
_HIGHEST_RATE = 120
# On each side, a box grows by this share of its size in each frame, and by this one at most.
_GROWTH, _MOST_GROWTH = 0.02, 0.15
# Correlations above which a match is the head, and under which it is not.
_SURE_FIT, _POOR_FIT = 0.7, 0.4
# The shares that are kept of the speed, in each frame, and of the evidence, where the way forks.
_INERTIA, _FORK = 0.7, 0.7
# A box has arrived at a face with this overlap, and has met one that goes its way with this.
_ARRIVED, _MET = 0.3, 0.6
# From this confidence on, a face is seen clearly.
_CLEAR = 0.5
# A clear face that is lost may have leapt by so many of its sizes, and changed size by this ratio.
_LEAP, _LIKE = 1.5, 1.5


@dataclass(eq=False)
class Moment:
    sheet: Sheet
    """The faces that are seen."""
    time: float
    glimpse: Glimpse
    cut: bool
    pan: Pair
    """The camera's movement since the frame before."""
    carried: list[Mark] = field(default_factory=list)
    """Those that are followed to here, each with the confidence at which it was last seen."""

    @cached_property
    def tracks(self) -> dict[int | None, Mark]:
        return {mark.track_id: mark for mark in self.sheet.marks}

    @cached_property
    def boxes(self) -> NDArray[np.float32]:
        return _boxes(self.sheet.marks)


@dataclass(eq=False)
class _Walker:
    mark: Mark
    box: Box
    velocity: Pair
    """Its own, apart from the camera's."""
    start: float
    evidence: float
    steps: int = 0
    next_fork: float = 0

    def step(self, here: Moment, there: Moment, pan: Pair) -> list[_Walker]:
        """Where it may be in a neighbouring frame: nowhere, once its time is up."""
        late = abs(there.time - self.start) > _LONGEST * min(self.evidence / _CERTAIN, 1) ** 2
        if late and self.steps >= (_ROUND if self.evidence > _LIKELY else _FEWEST):
            return []
        onward = pan + _INERTIA * self.velocity
        # Crowds have many small faces that come and go. Matching each would take most of the time.
        passing = self.evidence < _CERTAIN or not self.steps
        if passing and _size(self.box) < here.glimpse.least_size:
            return [self._moved(onward, pan)]
        shift, fit = here.glimpse.follow(self.box, there.glimpse, [onward, pan])
        near = np.abs(shift - onward).max() < _MOST_GROWTH * _size(self.box)
        if fit > _SURE_FIT or (fit > _POOR_FIT and (near or self.next_fork == np.inf)):
            return [self._moved(shift, pan)]
        if fit < _POOR_FIT or self.steps < self.next_fork:
            return [self._moved(onward, pan)]
        # The match may be the head or a chance likeness, so both ways are taken, for less long.
        evidence = _FORK * min(self.evidence, _CERTAIN)
        return [
            replace(self._moved(own, pan), evidence=evidence, next_fork=wait)
            for own, wait in ((shift, np.inf), (onward, self.steps + _ROUND))
        ]

    def _moved(self, shift: Pair, pan: Pair) -> _Walker:
        box = self.box + np.tile(shift, 2)
        return replace(self, box=box, velocity=shift - pan, steps=self.steps + 1)

    def widened(self, pan: Pair) -> Box:
        growth = min(_GROWTH * self.steps, _MOST_GROWTH) * _size(self.box)
        return _smeared(self.box + growth * OUTWARD, self.velocity + pan)


class Bridges:
    """Takes each frame's moment, and gives its sheet once no later frame can change it."""

    def __init__(self, threshold: float) -> None:
        self._threshold, self._proof = threshold, min(_PROOF * threshold, _CLEAR) ** 2
        self._held, self._walkers, self._done = list[Moment](), list[_Walker](), 0
        self._evidence, self._sure = defaultdict[int | None, float](float), set[int | None]()
        self._reached = set[int | None]()
        """The tracks that have reached the threshold. Those that are `_sure` are hidden."""

    def add(self, moment: Moment) -> Iterator[Sheet]:
        if moment.cut:
            yield from self.finish()
        for mark in moment.sheet.marks:
            self._evidence[mark.track_id] += mark.confidence**2
            if mark.confidence >= self._threshold:
                self._reached.add(mark.track_id)
            if mark.track_id in self._reached and self._evidence[mark.track_id] >= self._proof:
                self._sure.add(mark.track_id)
        self._held.append(moment)
        while self._is_old(self._done, _HINDSIGHT):
            self._bridge()
        while self._done > _ROUND + 1 and self._is_old(0, _HINDSIGHT + _LONGEST):
            self._done -= 1
            yield self._sheet(self._held.pop(0))

    def finish(self) -> Iterator[Sheet]:
        """Ends a shot."""
        if len(self._held) <= _BRIEF:
            self._sure |= self._reached
        while self._done < len(self._held):
            self._bridge()
        yield from map(self._sheet, self._held)
        self._held, self._walkers, self._done = [], [], 0
        self._evidence, self._sure, self._reached = defaultdict(float), set(), set()

    def _is_old(self, index: int, seconds: float) -> bool:
        frames, age = len(self._held) - 1 - index, self._held[-1].time - self._held[index].time
        return frames > _ROUND and (age > seconds or frames > seconds * _HIGHEST_RATE)

    def _bridge(self) -> None:
        """Deals with the tracks that end or begin between one more pair of frames."""
        index, self._done = self._done, self._done + 1
        if not index:
            return
        before, now = self._held[index - 1 : index + 1]
        forward = [*self._walkers, *self._loose_ends(index - 1, index)]
        self._walkers = self._walk(forward, before, now, now.pan)
        back = list(self._loose_ends(index, index - 1))
        while back and index:
            before, now = self._held[index - 1 : index + 1]
            back, index = self._walk(back, now, before, -now.pan), index - 1

    def _walk(
        self, walkers: list[_Walker], here: Moment, there: Moment, pan: Pair
    ) -> list[_Walker]:
        """Those that go on after one step. Of two that meet, it is the one with more evidence."""
        moved = [own for walker in walkers for own in walker.step(here, there, pan)]
        moved.sort(key=lambda own: -own.evidence)
        return [own for own in moved if self._place(own, there, pan)]

    def _place(self, walker: _Walker, there: Moment, pan: Pair) -> bool:
        """Marks its box if that is needed, and tells whether its way goes on."""
        wide = walker.widened(pan)
        if (wide[2:] < 0).any() or (wide[:2] > (there.sheet.width, there.sheet.height)).any():
            return False
        track, overlaps = walker.mark.track_id, iou(walker.box[None], there.boxes)[0]
        for index in np.flatnonzero(overlaps):
            mark = there.sheet.marks[index]
            arrived = mark.track_id == track or overlaps[index] > _ARRIVED
            if arrived and _takes_over(mark, walker.mark):
                # It is the same face, perhaps under another id.
                self._sure.add(mark.track_id)
                self._evidence[mark.track_id] = max(self._evidence[mark.track_id], walker.evidence)
                return False
        if walker.steps == 1 and walker.mark.confidence >= _CLEAR:
            self._sure |= {own.track_id for own in there.sheet.marks if _leapt(walker.box, own)}
        others = [own for own in there.carried if _takes_over(own, walker.mark)]
        met = (iou(wide[None], _boxes(others)) > _MET).any()
        there.carried.append(replace(walker.mark, box=tuple(wide.tolist())))
        return not (met or _takes_over(there.tracks.get(track), walker.mark))

    def _loose_ends(self, index: int, toward: int) -> Iterator[_Walker]:
        """For each sure track that is seen in one frame and not in its neighbour."""
        here, behind = self._held[index], 2 * index - toward
        earlier = self._held[behind].tracks if 0 <= behind < len(self._held) else {}
        for track, mark in here.tracks.items():
            if track in self._sure and not _takes_over(self._held[toward].tracks.get(track), mark):
                last = earlier.get(track, mark)
                velocity = (_box(mark) - _box(last)).reshape(2, 2).mean(axis=0)
                if last is not mark:
                    velocity -= here.pan if behind < index else -self._held[behind].pan
                yield _Walker(mark, _box(mark), velocity, here.time, self._evidence[track])

    def _sheet(self, moment: Moment) -> Sheet:
        marks = [
            replace(
                mark,
                box=tuple(_smeared(_box(mark), moment.pan).tolist()),
                action="hide" if mark.track_id in self._sure else "doubt",
            )
            for mark in moment.sheet.marks
        ]
        for mark in (replace(own, confidence=0) for own in moment.carried):
            same = [own for own in marks if own.track_id == mark.track_id]
            if same and (overlaps := iou(_boxes([mark]), _boxes(same))).max() > _ARRIVED:
                marks.remove(other := same[overlaps.argmax()])
                lefts, tops, rights, bottoms = zip(mark.box, other.box, strict=True)
                marks.append(replace(mark, box=(min(lefts), min(tops), max(rights), max(bottoms))))
            else:
                marks.append(mark)
        return replace(moment.sheet, marks=marks)


def _takes_over(mark: Mark | None, of: Mark) -> bool:
    """A doubt may be background that a track has slipped to, so not from a clear face."""
    return mark is not None and (mark.confidence >= _CLEAR or of.confidence < _CLEAR)


def _leapt(box: Box, to: Mark) -> bool:
    """Whether a face that was lost from a box may be the one that is marked a frame later."""
    size, other = _size(box), _box(to)
    distance = np.hypot(*(other - box).reshape(2, 2).mean(axis=0))
    return bool(distance < _LEAP * size and size / _LIKE < _size(other) < size * _LIKE)


def _boxes(marks: list[Mark]) -> NDArray[np.float32]:
    return np.array([mark.box for mark in marks], np.float32).reshape(-1, 4)


def _box(mark: Mark) -> Box:
    return np.array(mark.box, np.float32)


def _size(box: Box) -> float:
    return float((box[2:] - box[:2]).max())


def _smeared(box: Box, velocity: Pair) -> Box:
    """A face that moves is drawn out along its way, for as long as a shutter is usually open."""
    return np.asarray(box + np.tile(np.abs(velocity) / 4, 2) * OUTWARD, np.float32)
