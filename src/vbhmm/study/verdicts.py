"""The one rule that turns a measurement into a verdict. Its numbers come from the config."""

from collections.abc import Iterable
from dataclasses import dataclass

AGREES, DIFFERS, INCONCLUSIVE = VERDICTS = ("agrees", "differs", "inconclusive")


@dataclass(frozen=True)
class Rule:
    tolerance: float
    relative_tolerance: float
    max_se_fraction: float
    standard_errors: float
    share: float
    exact_tolerance: float

    def allowance(self, expected: float, keeps_spare_states: bool) -> float:
        return self.relative_tolerance * expected if keeps_spare_states else self.tolerance

    def judge(self, measured: float, error: float, expected: float, allowance: float) -> str:
        """NaN fails both comparisons, so a missing number is inconclusive."""
        gap = abs(measured - expected)
        if gap <= allowance and error <= self.max_se_fraction * allowance:
            return AGREES
        return DIFFERS if gap > allowance + self.standard_errors * error else INCONCLUSIVE

    def combine(self, verdicts: Iterable[str]) -> str:
        """The verdict on a claim about many cells."""
        each = list(verdicts)
        if each and each.count(AGREES) >= self.share * len(each):
            return AGREES
        others = len(each) - each.count(DIFFERS)
        return DIFFERS if others < self.share * len(each) else INCONCLUSIVE

    def describe(self) -> str:
        return (
            f"A slope agrees if it is within the allowance of its expected value and its standard "
            f"error is at most {self.max_se_fraction:g} of the allowance. It differs if it is "
            f"beyond the allowance by more than {self.standard_errors:g} standard errors. "
            "Otherwise "
            f"it is inconclusive. The allowance is {self.tolerance:g}, or "
            f"{self.relative_tolerance * 100:g}% where the theory keeps redundant states active. A "
            "claim about many "
            f"cells agrees if at least {self.share * 100:g}% of them agree, and differs if more "
            "than "
            f"{100 - self.share * 100:g}% differ. An identity must hold to "
            f"{self.exact_tolerance:g} in every case."
        )
