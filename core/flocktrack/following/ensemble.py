"""One frame of an ensemble: propose boxes, score each, take the best, and carry every track on."""

import numpy as np

from flocktrack.box import Box
from flocktrack.following import scan
from flocktrack.following.appearance import Appearance
from flocktrack.following.contest import Contest, Standings
from flocktrack.following.context import Camera, SceneContext
from flocktrack.following.descriptor import describe
from flocktrack.following.evidence import SCENE, layout
from flocktrack.following.follower import Situation, Verdict
from flocktrack.following.judge import Judge
from flocktrack.following.phases import Phase
from flocktrack.following.prior import Course, Prior
from flocktrack.following.rivalry import carry_on, certainty
from flocktrack.following.search import Search
from flocktrack.following.selection import Networks, Selection
from flocktrack.following.tracks import IN_CONTACT, Track, Tracks, is_apart
from flocktrack.following.tuning import EnsembleTuning
from flocktrack.frame import Frame
from flocktrack.member import Arrays, Member, Stateful, prefixed


class Ensemble:
    """With `searches` off, the members look only where the tracks lead and where the target was lost."""

    def __init__(
        self, members: dict[str, Member], networks: Networks, tuning: EnsembleTuning, searches: bool
    ) -> None:
        features = layout(tuple(members))
        self._tuning = tuning
        self._context = SceneContext()
        self._course = Course()
        self._appearance = Appearance()
        self._selection = Selection(members, networks, tuning)
        self._search = Search(self._appearance, tuning, searches)
        self._tracks = Tracks(tuning.tracks, len(features.watched), tuning.kalman)
        self._judge = Judge(networks, features, self._tracks, self._selection.no_opinions)
        self._evidence = np.zeros(len(features.names), np.float32)
        """On the last frame's best box."""

    def arrays(self) -> Arrays:
        parts: dict[str, Stateful] = {
            "scene": self._context,
            "target": self._course,
            "appearance": self._appearance,
            "search": self._search,
            "tracks": self._tracks,
            "judge": self._judge,
            "members": self._selection,
        }
        arrays: Arrays = {"evidence": self._evidence}
        for name, part in parts.items():
            arrays |= prefixed(name, part)
        return arrays

    def start(self, frame: Frame, box: Box) -> None:
        self._context.settle(self._context.survey(frame, self._evidence), share=1.0)
        self._context.inspect(frame, box, self._evidence)
        self._course.start(box)
        self._appearance.start(seen := describe(frame, box))
        self._selection.start(frame, box)
        track = self._tracks.begin(0, box, seen)
        track.belief = track.mean_belief = track.trust = 1.0
        self._tracks.store([track])

    def find(self, frame: Frame, situation: Situation) -> Verdict:
        camera = self._context.survey(frame, self._evidence)
        prior = self._prior(frame, camera, situation)
        contest = Contest(frame, situation, prior, self._appearance, self._tracks, self._judge)
        self._search.begin_frame()
        standings = self._follow(frame, contest, prior, situation)
        if self._is_worth_searching(standings, prior, situation):
            standings = self._look_further(frame, contest, prior, situation)

        best, share = standings.scores[0], certainty(standings.scores)
        presence, proposal = best.presence * share, best.candidate.proposal or contest.proposals[0]
        lead = carry_on(self._tracks, prior.tracks, standings, presence, 1 + situation.skipped, camera.shift)
        self._course.note_neighbours(prior.target, best.rivalry.nearness)
        self._selection.keep(proposal.look)
        self._evidence[:] = best.evidence
        self._outcomes(frame).append((standings, lead, camera))
        reports = self._selection.reports(proposal.look) if situation.explain else ()
        member, switched = self._selection.names[proposal.member], lead is not prior.tracks[0]
        return Verdict(lead.box, presence, presence, best.confidence * share, member, reports, switched)

    def learn(self, frame: Frame, verdict: Verdict) -> None:
        standings, lead, camera = self._outcomes(frame).pop()
        best = standings.scores[0]
        proposal = best.candidate.proposal
        trusted = (
            bool(proposal) and lead.trust >= self._tuning.trusted_from and best.rivalry.overlap < IN_CONTACT
        )
        trust = lead.trust**self._tuning.wariness if trusted else 0.0
        self._course.learn(lead, trusted)
        self._context.settle(camera)
        self._search.call_off()
        if proposal:
            self._appearance.learn(best.candidate.seen, trust)
            self._selection.learn(frame, verdict.box, proposal.look)
        if trusted:
            self._judge.learn(best, trust)
            for other in standings.candidates if self._search.scouts else ():
                if not other.box.overlap(verdict.box) and (other.proposal or other.resembles):
                    self._appearance.learn_lookalike(other.seen)

    def expected(self, situation: Situation) -> Box | None:
        return self._course.expected()

    def _outcomes(self, frame: Frame) -> list[tuple[Standings, Track, Camera]]:
        """What `find` leaves for `learn`. It stays with the frame, so that none of it is kept."""
        return frame.shared(self, list)

    def _prior(self, frame: Frame, camera: Camera, situation: Situation) -> Prior:
        size, frames = (frame.width, frame.height), 1 + situation.skipped
        tracks = self._tracks.predicted(frames, camera.shift, size)
        self._context.inspect(frame, tracks[0].box, self._evidence)
        scene, familiarity = self._evidence[: len(SCENE)].tolist(), self._context.familiarity(camera)
        return Prior(
            size, scene, familiarity, situation.unseen, self._course.advance(frames, camera, size), tracks
        )

    def _follow(self, frame: Frame, contest: Contest, prior: Prior, situation: Situation) -> Standings:
        """Rival tracks go on by their own memories, and the members follow the leading one: the cheap members
        first, and the costly ones if that leaves room for doubt."""
        tuning, phase, (lead, *rivals) = self._tuning, situation.state.phase, prior.tracks
        seen_again = (scan.again(frame, self._tracks.portraits[track.slot], track.box) for track in rivals)
        contest.guesses += filter(None, seen_again)
        if held := phase <= Phase.LIKELY:
            lookalikes = self._search.lookalikes(frame, lead.box)
            contest.guesses += [box for box in lookalikes if contest.candidate(box).resembles]
        may_rest = held and lead.belief >= tuning.content_from and not situation.skipped
        # With no search to fall back on, members look further after a doubt, as after skipped frames.
        unseen = situation.skipped or int(phase is Phase.DOUBTFUL and tuning.shared_update)
        for line_up in self._selection.line_ups(may_rest, self._evidence):
            contest.proposals = self._selection.follow(frame, lead.box, line_up, unseen, self._evidence)
            standings = contest.standings()
            if standings.scores[0].presence >= tuning.content_from:
                break
        return standings

    def _is_worth_searching(self, standings: Standings, prior: Prior, situation: Situation) -> bool:
        tuning, best = self._tuning, standings.scores[0]
        if tuning.shared_update and not situation.state.missing:
            return False
        is_loose = best.confidence < tuning.loose_below
        rivals = (track for track in prior.tracks[1:] if track.belief > tuning.thresholds.learn)
        is_contested = any(is_apart(track.box, best.candidate.box) for track in rivals)
        return (
            best.presence < tuning.search_below or is_contested or (is_loose and self._search.double_checks)
        )

    def _look_further(self, frame: Frame, contest: Contest, prior: Prior, situation: Situation) -> Standings:
        contest.guesses += self._search.guesses(frame, prior, situation)
        for place in self._search.places(frame, contest.best_guesses(), prior, situation):
            contest.proposals += self._selection.examine(frame, place, self._evidence)
        return contest.standings(coast=situation.unseen < self._tuning.longest_coast)
