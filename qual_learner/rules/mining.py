"""The loop that both miners run, which grows the model outward from the motors."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import replace

from qual_learner.core.rule_model import Landmark
from qual_learner.rules.drafts import Draft
from qual_learner.rules.landmarks import Spaces
from qual_learner.rules.trials import Claim, Events, Trials, odds_ratio

Strata = dict[str, int]

_MOST_PASSES = 12


class Miner(ABC):
    """Holds the rules and landmarks found so far."""

    def __init__(self, events: Events) -> None:
        self.events = events
        self.signals = events.experience.signals
        self.settings = events.settings
        self.spaces = Spaces.initial(events.experience)
        self.drafts: list[Draft] = []
        self.motors = [signal.name for signal in events.experience.with_role("motor")]
        self.sensors = [signal.name for signal in events.experience.with_role("sensor")]
        self._tried: set[object] = set()

    @abstractmethod
    def claims(self, strata: Strata) -> Iterator[Claim]:
        """List what might follow from the variables that have a stratum."""

    @abstractmethod
    def usual_chance(self, claim: Claim, trials: Trials) -> float:
        """The chance of the effect, which the cause must raise."""

    @abstractmethod
    def refined(self, draft: Draft, strata: Strata) -> Draft | None:
        """Give a rule its landmarks and its context; None if it is unsound even so."""

    @abstractmethod
    def pruned(self) -> list[Draft]:
        """The rules that say something that the others don't."""

    @abstractmethod
    def placing(self, draft: Draft, strata: Strata) -> tuple[str, int] | None:
        """The variable that a rule explains by those in `strata`, and its stratum, if any."""

    def progress(self, strata: Strata) -> object:
        """A claim is tried again whenever this has changed."""
        return len(self.spaces.landmarks)

    def stratify(self, drafts: list[Draft]) -> Strata:
        """Put each variable in the lowest stratum that any rule gives it."""
        strata = dict.fromkeys(self.motors, 0)
        while True:
            depths: Strata = {}
            for name, depth in filter(None, (self.placing(draft, strata) for draft in drafts)):
                if name not in strata:
                    depths[name] = min(depth, depths.get(name, depth))
            if not depths:
                return strata
            lowest = min(depths.values())
            strata |= {name: depth for name, depth in depths.items() if depth == lowest}

    @property
    def strata(self) -> Strata:
        return self.stratify(self.drafts)

    @property
    def landmarks(self) -> list[Landmark]:
        return self.spaces.landmarks

    def grow(self) -> None:
        """Propose, refine and prune until no new stratum or landmark appears."""
        for _ in range(_MOST_PASSES):
            strata, landmarks = self.strata, len(self.spaces.landmarks)
            for claim in self._proposals(strata):
                self._try(claim, strata)
            self.drafts = self.pruned()
            if self.strata == strata and len(self.spaces.landmarks) == landmarks:
                return

    def _proposals(self, strata: Strata) -> list[Claim]:
        """List the claims whose cause makes the effect much likelier, the strongest first."""
        ratios = {}
        for claim in self.claims(strata):
            trials = self.events.trials(claim, self.spaces)
            if len(trials) < self.settings.least_trials or not trials.outcomes.any():
                continue
            ratio = odds_ratio(trials.chance, self.usual_chance(claim, trials))
            if trials.chance > self.settings.least_chance and ratio > self.settings.odds_ratio:
                ratios[claim] = ratio
        return sorted(ratios, key=lambda claim: (strata[claim.cause.variable], -ratios[claim]))

    def _try(self, claim: Claim, strata: Strata) -> None:
        """Refine a claim. If it proves sound, keep it and the landmarks that it needed."""
        attempt = claim, self.progress(strata)
        if attempt in self._tried:
            return
        self._tried.add(attempt)
        if draft := self.refined(Draft.begin(self.events, self.spaces, claim), strata):
            earlier = next((d for d in self.drafts if d.claim == draft.claim), None)
            if earlier:
                self.drafts.remove(earlier)
                draft = _continuing(earlier, draft)
            self.drafts.append(draft)
            self.spaces = draft.spaces


def _continuing(earlier: Draft, draft: Draft) -> Draft:
    """Keep the story of how a rule was first learned when it is tried again."""
    told = {revision.variable for revision in earlier.history}
    news = tuple(revision for revision in draft.history if revision.variable not in told)
    return replace(draft, history=earlier.history + news)
