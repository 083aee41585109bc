"""Where the workflow, its configs, its notebooks and the reference are, and what it runs on."""

from pathlib import Path

from vbhmm.common.errors import InputError

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel carries them inside the package; a checkout has them at its top level.
PROJECT = PACKAGE / "_project" if (PACKAGE / "_project").is_dir() else PACKAGE.parents[1]
REFERENCE = PROJECT / "results" / "reference"

# The notebooks that the workflow renders, with their titles.
NOTEBOOKS = {
    "1-tour": "A tour of the library",
    "2-theorem-1": "Theorem 1",
    "3-theorem-2": "Theorem 2 and its correction",
    "4-boltzmann-chains": "Boltzmann chains",
    "5-your-own-sequences": "A whole analysis",
    "6-open-questions": "Exact Bayes and the best prior",
}


def require_posix() -> None:
    """The workflow rests on file locks, process groups and a shell."""
    try:
        import fcntl  # noqa: F401
    except ImportError:
        raise InputError(
            "the workflow needs Linux or macOS, so on Windows run it inside WSL, "
            "which `wsl --install` sets up"
        ) from None
