"""Choose structures and the size together, one structure at a time.

A large plain fit has spent states on whatever it lacks, so the signs of each structure are read
from the smaller fits too. What may beat the best fit so far gets a descent. The winner is then
fitted at other sizes, and those fits are searched for further signs. On plain data this ends after
one look at each size.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from vbhmm.common.arrays import Floats
from vbhmm.common.errors import InputError
from vbhmm.dynamics.form import Form
from vbhmm.dynamics.markov import Markov
from vbhmm.emissions.mixed import MOST_PARTS
from vbhmm.optimize.objective import Fit
from vbhmm.search import settings
from vbhmm.search.choice import hopes
from vbhmm.search.choice.edits import merges, splits, trade
from vbhmm.search.choice.ladders import Ladder
from vbhmm.search.choice.prices import cost_of, price_of
from vbhmm.search.search import Search
from vbhmm.search.structures.groups import separate_groups
from vbhmm.search.structures.optimiser import Optimiser
from vbhmm.structures.shared import MOST_SUB_STATES
from vbhmm.structures.structure import (
    CONTINUOUS_TIME,
    COVARIATES,
    CYCLE,
    SHAPES,
    Asked,
    Structure,
)


class Scope(NamedTuple):
    """What may be chosen."""

    asked: Asked
    names: tuple[str, ...]  # of the structures that the data and the other arguments allow
    sizes: range
    keeps_states: bool  # then they are neither merged nor split
    empty: Structure  # it has the data's clock
    is_provisional: bool  # the plain search stopped early, and can be made in full


class Chosen(NamedTuple):
    structure: Structure
    fit: Fit  # its free energy includes the price
    price: float
    by_size: dict[int, float]


class Choice:
    """`fits` are the plain ones by size, and `to_beat` the lowest `score` of any other search."""

    def __init__(
        self, search: Search, form: Form, scope: Scope, fits: Mapping[int, Fit], to_beat: float
    ) -> None:
        self._search, self._form, self._scope, self._to_beat = search, form, scope, to_beat
        self._required, self._ladders = scope.asked.required, dict[Structure, Ladder]()
        self._tried: set[tuple[Structure, Structure]] = set()
        self._held = self._best = plain = self._ladder(scope.empty)
        for size, fit in fits.items():
            if form.groups or (not form.is_markov and isinstance(fit.dynamics, Markov)):
                fit = plain.optimiser.descend(plain.optimiser.adopted(fit))
            plain.fits[size] = fit

    def _ladder(self, structure: Structure) -> Ladder:
        if structure not in self._ladders:
            optimiser = Optimiser(self._search, self._form, lambda _: None, None, structure)
            is_asked = structure.held.keys() <= self._required.keys()
            self._ladders[structure] = Ladder(optimiser, is_asked)
        return self._ladders[structure]

    def _cost(self, structure: Structure) -> float:
        return cost_of(structure, self._required)

    def _size(self, ladder: Ladder) -> int:
        return min(filter(self._is_allowed, ladder.fits), key=ladder.fits.to_beat, default=0)

    def _is_allowed(self, size: int) -> bool:
        return size in self._scope.sizes or self._scope.keeps_states

    def _score(self, ladder: Ladder) -> float:
        return ladder.fits.to_beat(self._size(ladder)) + self._cost(ladder.structure)

    @property
    def free_energies(self) -> dict[str, float]:
        """The lowest that each set of structures reached, with its price."""
        found: dict[str, float] = {}
        for structure, ladder in self._ladders.items():
            reached = ladder.fits.to_beat(self._size(ladder)) + price_of(structure, self._required)
            if reached < found.get(structure.label, np.inf):
                found[structure.label] = float(reached)
        return found

    def run(self, max_steps: int, tolerance: float, hint: Structure) -> Chosen | None:
        """Return None if the plain fit stays. The `hint` won under another form of covariance."""
        for name in self._required:
            if not self._adopt(self._trials([name], np.inf), np.inf):
                raise InputError(
                    f"the structure {name!r} cannot be fitted here: the states would have over "
                    f"{MOST_SUB_STATES} sub-states, or the data have nothing for it to act on"
                )
        if CONTINUOUS_TIME in self._names():  # it changes the signs of all the others
            own = self._score(self._held) - settings.NOTICEABLE
            self._adopt(self._trials([CONTINUOUS_TIME], own), own)
        if hint.held and not self._required and hint.held.keys() <= set(self._scope.names):
            self._grow(self._ladder(hint), self._scope.sizes[-1])
            self._adopt(self._ladder(hint), self._bar + settings.DETOUR)
        # A period is tuned before more is built on it. A detour first gets its chance to pay.
        # On large data pooling comes early, as a trial with all the states takes much memory.
        while not self._lacks_states() and (
            (self._held is self._best and self._simplified())
            or (self._scope.is_provisional and self._held is self._best and self._pooled())
            or self._advanced()
            or self._simplified()
            or self._pooled()
            or self._traded()
        ):
            pass
        if not (chosen := self.so_far()):
            return None
        optimiser, fit = self._best.optimiser, self._best.fits[chosen.fit.dynamics.n_states]
        if len(fit.dynamics.groups) > 1:
            fit = separate_groups(optimiser, fit, None)
        return self._as_chosen(optimiser.finish(fit, max_steps, tolerance))

    def _lacks_states(self) -> bool:
        """Whether to leave the choice to a full search, as its structures do not each halve what
        the last state gains."""
        best, size = self._best, self._scope.sizes[-1]
        if not (self._scope.is_provisional and best.structure.held and self._size(best) == size):
            return False
        plain = self._lead(self._ladder(self._scope.empty), size)
        return self._lead(best, size) > plain / 2 ** len(best.structure.held)

    def _advanced(self) -> bool:
        """Go on from the best trial if it wins, or loses by little and halves a last state's gain.

        A structure may pay only with the next one, for which states still have to stand in. Such a
        detour goes on for as long as it gains.
        """
        if not (winner := self._trials(self._names(), bar := self._bar)):
            return False
        held, size = self._held, self._size(self._held)
        bar += settings.DETOUR * (self._lead(winner, size) < self._lead(held, size) / 2)
        return self._adopt(winner, bar if held is self._best else max(bar, self._score(held)))

    def _lead(self, ladder: Ladder, size: int) -> float:
        """Return by how much the best fit beats those with fewer states than this."""
        fewer = (each for each in self._scope.sizes if each < size)
        best = ladder.fits.to_beat(self._size(ladder))
        return min(map(ladder.fits.to_beat, fewer), default=np.inf) - best

    def so_far(self) -> Chosen | None:
        """For a fit that is interrupted."""
        if not self._best.structure.held:
            return None
        return self._as_chosen(replace(self._best.fits[self._size(self._best)], converged=False))

    def _as_chosen(self, fit: Fit) -> Chosen:
        best, price = self._best, price_of(self._best.structure, self._required)
        best.fits[fit.dynamics.n_states] = fit
        by_size = {size: best.fits[size].free_energy + price for size in sorted(best.fits)}
        priced = replace(fit, free_energy=fit.free_energy + price)
        return Chosen(best.structure, priced, price, by_size)

    def _names(self) -> Iterator[str]:
        """Yield those that may be added or enriched. A cycle's harmonics are never given, and
        the modes of only some covariates may be."""
        for name in self._scope.names:
            is_free = self._required.get(name) is None or name in (CYCLE, COVARIATES)
            if is_free and (name in self._required or self._scope.asked.is_open):
                yield name

    @property
    def _bar(self) -> float:
        """What a trial must beat."""
        rival = np.inf if self._required else self._to_beat
        return min(self._score(self._best), rival) - settings.NOTICEABLE

    def _hopeful(self, names: Iterable[str], bar: float) -> dict[str, list[hopes.Hope]]:
        best = self._size(self._held)
        sizes = [k for k in sorted(self._held.fits)[::-1] if k <= best and self._is_allowed(k)]
        return hopes.below(bar, self._held, sizes, names, self._required, self._search.rng)

    def _is_open(self, hope: hopes.Hope, bar: float) -> bool:
        structure = hope.proposal.structure
        is_new = (self._held.structure, structure) not in self._tried
        return is_new and hope.score < bar and self._ladder(structure).has_room_for(hope.size)

    def _trials(self, names: Iterable[str], bar: float) -> Ladder | None:
        """Fit the proposals that have a hope of scoring below the bar, and return the best."""
        held, found, largest = self._held, list[Ladder](), self._scope.sizes[-1]
        for name, proposed in self._hopeful(names, bar).items():
            to_beat = min([bar, *map(self._score, found)])
            hopeful = [each for each in proposed if self._is_open(each, to_beat)]
            # A large fit may show the loudest signs, but the aim is a small one.
            firsts: dict[Structure, tuple[int, Floats | None]] = {}
            for _, size, each in sorted(hopeful, key=itemgetter(0))[:1] + hopeful:
                firsts.setdefault(each.structure, (size, each.stays))
            grown: list[set[str]] = []
            for structure, (size, stays) in islice(firsts.items(), settings.VALUES_OF_A_STRUCTURE):
                self._tried.add((held.structure, structure))
                to_beat = min([bar, *map(self._score, found)])
                most = self._size(min([held, *found], key=self._score))
                found.append(ladder := self._ladder(structure))
                # States can take up what changes the emissions, and so hide it at every size.
                acts = structure.of_emissions
                is_new = acts > held.structure.of_emissions and acts not in grown
                is_new |= name == CONTINUOUS_TIME or (name == COVARIATES and self._size(held) == 1)
                if is_new:
                    self._grow(ladder, min(most + 1, largest) if to_beat < bar else largest)
                self._try(ladder, size, stays, to_beat, most)
                grown.append(acts)
                ladder.release()
        return min(found, key=self._score, default=None)

    def _try(self, ladder: Ladder, size: int, stays: Floats | None, bar: float, most: int) -> None:
        """Descend from the held fit of this size, and perhaps from that with the `most` states,
        which are as many as the best model so far has."""
        held, to_beat = self._held, bar - self._cost(ladder.structure)
        if size <= self._size(ladder) + 1 or self._score(ladder) >= bar:
            ladder.descend([ladder.taken_from(held, size, stays)], to_beat)
        if self._score(ladder) >= bar and self._gains_at_its_size(ladder):
            # It may have lost only for want of states.
            larger = (k for k in held.fits if max(ladder.fits) < k <= most)
            if size := max(filter(ladder.has_room_for, larger), default=0):
                ladder.descend([ladder.taken_from(held, size)], to_beat)
        if not self._scope.keeps_states and ladder.structure.shapes > held.structure.shapes > 0:
            self._fill(ladder, held)  # more parts may pay only by doing the work of a state

    def _gains_at_its_size(self, ladder: Ladder) -> bool:
        """Whether its largest fit beats the held one with as many states."""
        size = max(ladder.fits.keys() & self._held.fits.keys(), default=0)
        own, held = (e.fits.to_beat(size) + self._cost(e.structure) for e in (ladder, self._held))
        return own < held

    def _simplified(self) -> bool:
        """An early structure may have stood in for one that came later."""
        self._held = best = self._best
        while better := self._better_neighbour(best):
            best = better
        return best is not self._held and self._adopt(best, np.inf)

    def _better_neighbour(self, held: Ladder) -> Ladder | None:
        best, bar = None, self._score(held) - settings.NOTICEABLE
        for structure in held.structure.neighbours(self._required):
            if not structure.held or (held.structure, structure) in self._tried:
                continue
            self._tried.add((held.structure, structure))
            ladder = self._ladder(structure)
            start = ladder.taken_from(held, self._size(held))
            ladder.descend([start], bar - self._cost(structure))
            ladder.release()
            if self._score(ladder) < bar:
                best, bar = ladder, self._score(ladder)
        held.release()
        return best

    def _pooled(self) -> bool:
        """Many states with few parts may be few states with many, which no small step leads to."""
        held, size = self._held, self._size(self._held)
        richest = held.structure._replace(shapes=MOST_PARTS)
        is_free = self._required.get(SHAPES) is None and self._is_allowed(size // 2)
        is_new = held.structure.shapes and richest not in self._ladders
        if not (is_new and is_free and size > 3) or hopes.is_firm(held, size):
            return False
        self._grow(ladder := self._ladder(richest), -(-size // 2))
        ladder.release()
        return self._adopt(ladder, self._bar)

    def _traded(self) -> bool:
        """Other states may call for other structures, so all that was tried may be tried again."""
        best = self._best
        if self._scope.keeps_states or not best.structure.held or best.was_traded:
            return False
        best.was_traded = True
        if not trade(best, self._size(best)):
            return False
        self._tried = {pair for pair in self._tried if pair[0] != best.structure}
        return self._adopt(best, np.inf)

    def _adopt(self, ladder: Ladder | None, bar: float) -> bool:
        """Go on from this one, if it scores below the bar."""
        if ladder is None or not self._score(ladder) < bar:
            return False
        before, self._held = self._held, ladder
        before.release()
        if not self._scope.keeps_states:
            self._fill(ladder, before)
        ladder.reseat(self._size(ladder))
        if bar == np.inf or self._score(ladder) < self._score(self._best):
            self._best = ladder
        if on_gain := self._search.on_gain:
            price = price_of(ladder.structure, self._required)
            on_gain(size := self._size(ladder), ladder.fits[size].free_energy + price)
        return True

    def _descend(self, ladder: Ladder, starts: list[Fit]) -> bool:
        near = ladder.fits.to_beat(self._size(ladder)) + settings.NEAR_THE_BEST
        if is_gain := ladder.descend(starts, near):
            ladder.reseat(starts[0].dynamics.n_states)
        return is_gain

    def _grow(self, ladder: Ladder, most: int) -> None:
        """Add states for as long as that gains. The effects of a fit with too few are about right,
        whereas those of an earlier fit of the right size may have been taken up by its states."""
        before = self._held
        for size in range(min(before.fits), most + 1):
            if self._scope.keeps_states or not ladder.has_room_for(size):
                return
            starts = [ladder.taken_from(before, size)] if size in before.fits else []
            if size + 1 in before.fits and ladder.structure.shapes > before.structure.shapes:
                starts.append(ladder.dissolved(before, size + 1))
            if size - 1 in ladder.fits and size - 1 > self._search.n_ending:
                starts += splits(ladder, size - 1)
            if starts:
                self._descend(ladder, starts)
            if 0 < self._size(ladder) < size and size in ladder.fits:
                return

    def _fill(self, ladder: Ladder, before: Ladder) -> None:
        """Merge from the largest fit down to the smallest size, and then split while that gains."""
        for size in range(max(ladder.fits, default=0), max(self._search.priors.least_size, 1), -1):
            if size not in ladder.fits:
                break
            starts = merges(ladder, size)
            if size - 1 not in ladder.fits and size - 1 in before.fits:
                start = ladder.taken_from(before, size - 1)
                starts.append(replace(start, effects=ladder.fits[size].effects))
            self._descend(ladder, starts)
        largest = self._scope.sizes[-1]
        while (size := self._size(ladder)) not in ladder.were_split and size < largest:
            if size <= self._search.n_ending or not ladder.has_room_for(size + 1):
                return
            starts = splits(ladder, size)
            if size + 1 in before.fits and size + 1 not in ladder.fits:
                starts.append(ladder.taken_from(before, size + 1))
            if self._descend(ladder, starts):
                self._descend(ladder, merges(ladder, size + 1))
