"""After each frame: extend the tracks that were seen, begin new ones, and drop those that matter least."""

from typing import NamedTuple

from flocktrack.box import Box
from flocktrack.following.contest import Standings
from flocktrack.following.judge import Score
from flocktrack.following.kalman import Pair
from flocktrack.following.matching import Candidate
from flocktrack.following.selection import AGREEMENT
from flocktrack.following.tracks import Track, Tracks, is_apart, is_nested, separation

_TOUCHING, _NEIGHBOURHOOD = 1.6, 3.5
"""Box sizes. A neighbour that goes unseen within the first may be behind the target, and is carried on. One
in view is followed within the second; further off it is remembered by its looks."""
_STRANGENESS_RATE = 0.2
_MISSING_BELOW = 0.5
_POSSIBLE, _PLAUSIBLE = 0.1, 0.15
"""Chances of being the target: from which a track is kept wherever it is, and a leap shows a velocity."""


class _Thing(NamedTuple):
    """Something in view, something that a track follows, or both."""

    box: Box
    candidate: Candidate | None
    track: Track | None


def certainty(scores: list[Score]) -> float:
    """What is left of the best box's chance, given that the target cannot also be at another."""
    best, *others = scores
    rivals = (
        one for one in others if one.candidate.proposal and is_apart(one.candidate.box, best.candidate.box)
    )
    rival = min(max((one.confidence for one in rivals), default=0.0), 0.999)
    return (1 - rival) / (1 - rival * min(best.presence, 0.999))


def carry_on(
    store: Tracks, tracks: list[Track], standings: Standings, sureness: float, frames: int, camera: Pair
) -> Track:
    """Store the tracks for the next frame, and give the leading one. `sureness` is the best box's chance."""
    best, scores = standings.scores[0], {score.candidate: score for score in standings.scores}
    beliefs = {candidate: min(score.presence, 1 - sureness) for candidate, score in scores.items()}
    beliefs[best.candidate], place = sureness, best.candidate.box
    # Of a track's forks the best goes on as that track, and the others may begin their own.
    seen = {track: candidate for candidate, track in standings.matches.items()}
    seen |= {score.track: score.candidate for score in reversed(standings.scores) if score.track}

    def note(track: Track, candidate: Candidate | None) -> None:
        if candidate and (score := scores.get(candidate)):
            track.believe(beliefs[candidate], score.rivalry.overlap)
            store.note(track, score.watched)
        else:
            track.overlook()

    for track in tracks:
        if (candidate := seen.get(track)) and not candidate.coasting:
            store.extend(track, candidate.box, candidate.seen, track.motion(candidate.box, frames, camera))
        else:
            track.miss(frames, candidate.box if candidate else track.box)
        note(track, candidate)

    things = [_Thing(track.box, seen.get(track), track) for track in tracks if track is not best.track]
    taken = *seen.values(), best.candidate
    things += [_Thing(one.box, one, None) for one in standings.candidates if one not in taken]
    worth = {thing: _worth(thing, place, sureness, beliefs) for thing in things}
    ranked = sorted(filter(worth.get, things), key=worth.__getitem__, reverse=True)
    chosen = [_Thing(place, best.candidate, best.track), *ranked][: len(store)]
    free, kept = sorted({*range(len(store))} - {thing.track.slot for thing in chosen if thing.track}), []
    for box, candidate, known in chosen:
        if known:
            kept.append(known)
        elif candidate:
            kept.append(new := store.begin(free.pop(), box, candidate.seen))
            new.trust = beliefs.get(candidate, 0.0)
            note(new, candidate)

    lead, last_lead = kept[0], tracks[0]
    if not best.track and last_lead.age <= 2 and min(last_lead.belief, sureness) > _PLAUSIBLE:
        # Two leaps running: the target is too fast to overlap its last place.
        lead.set_off(last_lead.motion(place, frames, camera))
    _tell_apart(kept, place, sureness)
    if sureness < _MISSING_BELOW:
        _pass_on_strangeness(tracks, kept)
    store.store(kept)
    return lead


def _worth(thing: _Thing, place: Box, sureness: float, beliefs: dict[Candidate, float]) -> float:
    """Of a slot, for something other than the best box, which is at `place`. 0 is none."""
    box, candidate, track = thing
    distance = separation(box, place)
    in_view = (
        candidate and (candidate.proposal or candidate.resembles) and distance * sureness < _NEIGHBOURHOOD
    )
    if track:
        wanted = in_view or track.belief > _POSSIBLE or (not candidate and distance < _TOUCHING)
        standing = 0.2 + (track.mean_belief + track.strangeness) / 4
        return track.belief + standing / (1 + distance) if wanted and not track.expired else 0.0
    if candidate and in_view and box.overlap(place) <= AGREEMENT:
        return beliefs.get(candidate, 0.0) + 0.2 / (1 + distance)
    return 0.0


def _tell_apart(tracks: list[Track], place: Box, sureness: float) -> None:
    """What is seen beside the target is not the target."""
    (lead, *rivals), rate = tracks, _STRANGENESS_RATE * sureness**4
    lead.strangeness *= 1 - rate / 4
    for track in rivals:
        track.contact = max(track.contact, sureness**2 * track.box.overlap(place))
        if not track.missed and is_apart(track.box, place):
            track.strangeness += rate * (1 - track.strangeness)


def _pass_on_strangeness(before: list[Track], after: list[Track]) -> None:
    """While the target is missing, tracks come and go on a stranger and its parts. All are that stranger."""
    strangers = [(track.box, track.surely_other) for track in before if track.surely_other]
    for track in after:
        inherited = max((share for box, share in strangers if is_nested(box, track.box)), default=0.0)
        if inherited > track.surely_other:
            track.strangeness, track.contact = max(track.strangeness, inherited), 0.0
