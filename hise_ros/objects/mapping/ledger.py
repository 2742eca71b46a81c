"""Counting sightings and misses, which decide when an entry appears, merges or goes."""

from __future__ import annotations

import numpy as np

from hise_ros.objects.mapping.aligning import remembered_landmarks
from hise_ros.objects.mapping.glance import MIN_SAMPLES, Glance, Samples
from hise_ros.objects.mapping.locating import Comparison
from hise_ros.objects.mapping.shaping import (
    MAX_AVERAGED,
    absorb_points,
    refine_shapes,
    start_shapes,
)
from hise_ros.objects.mapping.store import Store
from hise_ros.objects.mapping.survey import slack_at

# An entry is confirmed by this much evidence; or by less, spread over this many seconds.
SURE_EVIDENCE, ENOUGH_EVIDENCE, MIN_SPAN = 3.5, 3.0, 0.35
# A sighting is worth 1, or less if its mask is doubtful: these scores are worth these amounts.
WORTH_BY_SCORE = (0.33, 0.55), (0.4, 1.0)
MISS_COST = 1.0
# Unconfirmed evidence lapses when it is both so many seconds and so many updates old.
PATIENCE = 3.0, 20
# An outline that keeps coming and going is remembered for longer, with its misses, so that one
# lucky run does not confirm it.
LONG_PATIENCE, MIN_EVIDENCE = (24.0, 160), -12.0
# An entry goes after as many views of its empty place as it had sightings, or after this many.
MAX_EMPTY_VIEWS = 7
# A piece gives way to the whole after half as many views as it had to itself, within these limits.
OUTVOTING_VIEWS = 3, 60
# A thing is passing when its detections have moved so many slacks, and such a share of it has been
# seen through: for an unconfirmed entry, and for a confirmed one. Earlier views fade, and one view
# counts for little, since it may have had a bad pose.
PASSING_SLACKS, PASSING_VACATED = np.array([1.5, 3.3]), np.array([0.08, 0.22])
MOTION_MEMORY, MAX_VACATED = 0.8, 0.1
# The colour around an entry must change no faster than its points' own, which it is set against.
SURROUND_GAIN = 0.05
# Each update refines this many entries at most, and those in view take turns.
MAX_REFINED = 16


class Ledger:
    """The steps of one update. `owners` is each detection's row in the store, or -1."""

    def __init__(
        self, store: Store, comparison: Comparison, glance: Glance, samples: Samples
    ) -> None:
        self._store, self._glance, self._samples = store, glance, samples
        self._pose, self._rows, self._survey, self._verdicts = comparison
        matched = self._verdicts.detection >= 0
        self._owners = np.full(len(glance.detections), -1)
        self._owners[self._verdicts.detection[matched]] = self._rows[matched]

    def refine_known(self, given_pose: np.ndarray) -> None:
        store, entries, verdicts = self._store, self._store.entries, self._verdicts
        # A detection that has swallowed another known object would spoil the shape.
        clean = self._owners >= 0
        clean[verdicts.piece_of[self._known_pieces()]] = False
        seen = np.flatnonzero(clean)
        seen = seen[np.argsort(entries["shaped_update"][self._owners[seen]], kind="stable")]
        rows, seen = self._owners[seen[:MAX_REFINED]], seen[:MAX_REFINED]
        if len(rows):
            self._unconfirm_passing(rows, seen)
            refine_shapes(store, rows, self._glance, seen, self._samples, self._pose, given_pose)
            entries["shaped_update"][rows] = store.updates

    def add_new(self) -> None:
        store, samples = self._store, self._samples
        new = np.flatnonzero((self._owners < 0) & (samples.counts >= MIN_SAMPLES))
        if len(new):
            rows = store.claim(len(new))
            new = new[: len(rows)]
            start_shapes(store, rows, self._glance.detections[new], samples.take(new), self._pose)
            store.entries["resting_since"][rows], self._owners[new] = store.time, rows

    def count_sightings(self, stamp: float) -> None:
        store, owned = self._store, self._owners >= 0
        seen, detections = store.entries[self._owners[owned]], self._glance.detections[owned]
        seen["sightings"] += 1
        worth = np.interp(detections["score"], *WORTH_BY_SCORE)
        seen["evidence"] = np.minimum(seen["evidence"] + worth, SURE_EVIDENCE)
        seen["outvoted"], seen["empty_views"] = np.maximum(seen["outvoted"] - 1, 0), 0
        averaged = np.minimum(seen["sightings"], MAX_AVERAGED)
        seen["score"] += (detections["score"] - seen["score"]) / averaged
        seen["was_whole"] |= ~detections["is_cut_off"]
        seen["color"] = self._samples.mean_colors[owned]
        seen["last_seen"], seen["seen_time"], seen["seen_update"] = stamp, store.time, store.updates
        store.entries[self._owners[owned]] = seen

        matched = (self._verdicts.detection >= 0) & self._survey.surround.any(axis=1)
        rows, surrounds = self._rows[matched], store.entries["surround"]
        gain = np.where(surrounds[rows].any(axis=1, keepdims=True), SURROUND_GAIN, 1)
        surrounds[rows] += gain * (self._survey.surround[matched] - surrounds[rows])

    def merge_pieces(self) -> None:
        """An object that is mostly seen as a piece of another joins it."""
        entries, verdicts, pieces = self._store.entries, self._verdicts, self._known_pieces()
        pieces = pieces[self._owners[verdicts.piece_of[pieces]] >= 0]
        pieces = pieces[np.argsort(-entries["sightings"][self._rows[pieces]], kind="stable")]
        rows = self._rows[pieces]
        entries["outvoted"][rows] += 1
        due = entries["outvoted"][rows] >= np.clip(entries["sightings"][rows] / 2, *OUTVOTING_VIEWS)
        for index, row in zip(pieces[due], rows[due], strict=True):
            whole_row = self._owners[verdicts.piece_of[index]]
            piece, whole = entries[row], entries[whole_row]
            piece["is_confirmed"], piece["evidence"], piece["outvoted"] = False, MIN_EVIDENCE, 0
            if verdicts.is_alike[index]:
                absorb_points(self._store, whole_row, row)
                if not whole["is_confirmed"]:
                    whole["is_confirmed"], whole["id"], piece["id"] = True, piece["id"], 0
                    whole["sightings"] += piece["sightings"]

    def count_misses(self) -> None:
        entries, rows, verdicts = self._store.entries, self._rows, self._verdicts
        entries["evidence"][rows] = np.maximum(
            entries["evidence"][rows] - MISS_COST * verdicts.is_missed, MIN_EVIDENCE
        )
        # A view that shows it still there, though undetected, takes back half an empty one.
        change = np.where(verdicts.is_gone, 1, -0.5 * verdicts.is_missed)
        entries["empty_views"][rows] = empty = np.maximum(entries["empty_views"][rows] + change, 0)
        self._store.release(rows[empty >= np.minimum(entries["sightings"][rows], MAX_EMPTY_VIEWS)])

    def forget_unconfirmed(self) -> None:
        store, entries = self._store, self._store.entries
        rows = np.flatnonzero(~entries["is_confirmed"] & (entries["sightings"] > 0))
        seconds = store.time - entries["seen_time"][rows]
        updates = store.updates - entries["seen_update"][rows]
        lapsed = rows[(seconds > PATIENCE[0]) & (updates > PATIENCE[1])]
        entries["evidence"][lapsed] = np.minimum(entries["evidence"][lapsed], 0)
        is_fluke = (entries["evidence"][rows] <= 0) & (entries["sightings"][rows] == 1)
        store.release(rows[is_fluke | (seconds > LONG_PATIENCE[0]) & (updates > LONG_PATIENCE[1])])

    def confirm(self) -> None:
        entries, verdicts = self._store.entries, self._verdicts
        # Another outline of a known object is no new object.
        ready = (self._owners >= 0) & ~verdicts.parts[entries["is_confirmed"][self._rows]].any(0)
        ready[verdicts.piece_of[self._known_pieces()]] = False
        rows = self._owners[ready]
        lasting = self._store.time - entries["resting_since"][rows] >= MIN_SPAN
        proven = entries["evidence"][rows] >= np.where(lasting, ENOUGH_EVIDENCE, SURE_EVIDENCE)
        self._store.confirm(rows[proven & ~entries["is_confirmed"][rows]])

    def map_ids(self) -> dict[int, int]:
        """By per-frame id. An object that is seen only in parts lends its id to the largest."""
        entries, verdicts, owners = self._store.entries, self._verdicts, self._owners
        ids, rows = np.zeros(len(owners), int), owners[owners >= 0]
        ids[owners >= 0] = entries["id"][rows] * entries["is_confirmed"][rows]
        lending = entries["is_confirmed"][self._rows] & (verdicts.detection < 0) & verdicts.is_alike
        for index in np.flatnonzero(lending & verdicts.parts.any(axis=1)):
            part = (self._survey.on[index] * verdicts.parts[index]).argmax()
            ids[part] = ids[part] or entries["id"][self._rows[index]]
        own_ids = self._glance.detections["id"][ids > 0]
        return dict(zip(own_ids.tolist(), ids[ids > 0].tolist(), strict=True))

    def _unconfirm_passing(self, rows: np.ndarray, seen: np.ndarray) -> None:
        """What travels, and leaves empty space behind it, has yet to come to rest."""
        entries, detections = self._store.entries[rows], self._glance.detections[seen]
        vacated, matched = np.zeros(len(self._owners)), self._verdicts.detection >= 0
        vacated[self._verdicts.detection[matched]] = self._verdicts.vacated[matched]
        centres = detections["centre"] @ self._pose[:3, :3].T + self._pose[:3, 3]
        steps = centres - remembered_landmarks(entries).centres
        lengths = np.maximum(np.linalg.norm(steps, axis=1), slack_at(detections["centre"][:, 2]))
        entries["travel"] = MOTION_MEMORY * entries["travel"] + steps / lengths[:, None]
        entries["vacated"] = MOTION_MEMORY * entries["vacated"] + vacated[seen].clip(0, MAX_VACATED)
        standing = entries["is_confirmed"].astype(int)
        passing = np.linalg.norm(entries["travel"], axis=1) > PASSING_SLACKS[standing]
        passing &= entries["vacated"] > PASSING_VACATED[standing]
        entries["is_confirmed"][passing], entries["evidence"][passing] = False, 0
        entries["resting_since"][passing] = self._store.time
        entries["travel"][passing] = entries["vacated"][passing] = 0
        self._store.entries[rows] = entries

    def _known_pieces(self) -> np.ndarray:
        """Of the entries in view, the confirmed ones that another's detection covers."""
        is_confirmed = self._store.entries["is_confirmed"][self._rows]
        return np.flatnonzero(is_confirmed & (self._verdicts.piece_of >= 0))
