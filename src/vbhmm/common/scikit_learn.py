"""What scikit-learn expects of an estimator. Only a program that uses it ever imports it."""

import inspect
import sys
from collections.abc import Callable
from copy import deepcopy
from functools import cache, wraps
from typing import TYPE_CHECKING, ParamSpec, Self, TypeVar

from vbhmm.common.errors import InputError

if TYPE_CHECKING:
    from sklearn.utils import Tags
    from sklearn.utils.metadata_routing import MetadataRequest

_Arguments = ParamSpec("_Arguments")
_Value = TypeVar("_Value")
Request = bool | str | None

# scikit-learn's `groups` are for its splitters, and would change the model if they came unasked.
_USUAL_REQUESTS = {
    "lengths": True,
    "groups": False,
    "states": True,
    "emission_covariates": True,
    "transition_covariates": True,
}


class NotFittedError(ValueError, AttributeError):
    """The model is not fitted yet. As scikit-learn's, it is a ValueError that `hasattr` knows."""

    def __reduce__(self) -> tuple[object, ...]:
        return not_fitted, self.args


def not_fitted(message: str) -> NotFittedError:
    """Return the error. If scikit-learn has been imported, it is also that library's."""
    theirs = getattr(sys.modules.get("sklearn.exceptions"), "NotFittedError", None)
    return (_also(theirs) if theirs else NotFittedError)(message)


@cache
def _also(theirs: type[Exception]) -> type[NotFittedError]:
    return type("NotFittedError", (NotFittedError, theirs), {})


def ignoring_targets(method: Callable[_Arguments, _Value]) -> Callable[_Arguments, _Value]:
    """A pipeline passes `y` second, where hmmlearn has `lengths`. Drop it if those are named."""

    @wraps(method)
    def call(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Value:
        has_both = len(args) == 3 and "lengths" in kwargs
        return method(*(args[:2] if has_both else args), **kwargs)  # type: ignore[arg-type]

    return call


class ForScikitLearn:
    """The tags of the estimator, and the arguments that metadata routing is to pass to it."""

    _metadata_request: "MetadataRequest"  # `clone` copies the attribute of this name

    def __sklearn_tags__(self) -> "Tags":
        from sklearn.utils import InputTags, Tags, TargetTags

        accepts = InputTags(one_d_array=True, categorical=True, string=True, allow_nan=True)
        return Tags("density_estimator", TargetTags(required=False), input_tags=accepts)

    def get_metadata_routing(self) -> "MetadataRequest":
        from sklearn.utils.metadata_routing import MetadataRequest

        if "_metadata_request" in vars(self):
            return deepcopy(self._metadata_request)
        routing = MetadataRequest(owner=type(self).__name__)
        for method in ("fit", "partial_fit", "score"):
            for name in inspect.signature(getattr(self, method)).parameters:
                if name in _USUAL_REQUESTS:
                    getattr(routing, method).add_request(param=name, alias=_USUAL_REQUESTS[name])
        # A pipeline always routes this one. None lets it pass if it is None, and else refuses it.
        routing.score.add_request(param="sample_weight", alias=None)
        return routing

    def set_fit_request(self, **requests: Request) -> Self:
        """Say which arguments scikit-learn's metadata routing passes to `fit`.

        By default it passes `lengths`, `states` and the covariates, but not `groups`.
        `set_partial_fit_request` and `set_score_request` do the same for their methods.

        Parameters
        ----------
        **requests : bool or str
            For an argument of `fit`: whether to pass it, or the name under which it comes.

        Returns
        -------
        VBHMM
            The estimator itself.

        Examples
        --------
        >>> from vbhmm import VBHMM
        >>> VBHMM(2).set_fit_request(groups=True)
        VBHMM(n_states=2)
        """
        return self._request("fit", requests)

    def set_partial_fit_request(self, **requests: Request) -> Self:
        return self._request("partial_fit", requests)

    def set_score_request(self, **requests: Request) -> Self:
        return self._request("score", requests)

    def _request(self, method: str, requests: dict[str, Request]) -> Self:
        routing, known = self.get_metadata_routing(), inspect.signature(getattr(self, method))
        for name, request in requests.items():
            if request not in (False, None) and name not in known.parameters:
                raise InputError(f"{method} has no argument {name!r}")
            getattr(routing, method).add_request(param=name, alias=request)
        self._metadata_request = routing
        return self
