"""The folder that a fit writes to. Only a whole fit replaces an earlier one there."""

import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from itertools import count
from pathlib import Path

from vbhmm.common.errors import InputError
from vbhmm.common.files import clear, move, write_safely
from vbhmm.common.signals import commit
from vbhmm.summary import MODEL, PAGE
from vbhmm.summary.console import say
from vbhmm.summary.our_files import is_ours, results_in

UNFINISHED = "unfinished"
INCOMING = "vbhmm-incoming"  # holds a whole fit, for the moment in which its files move in


class Folder:
    """Results go to `place`. That is the folder itself if it holds no earlier ones, and otherwise
    a new one inside it, from which `finish` moves them. With `drafts`, it is always a new folder
    of that name."""

    def __init__(
        self, path: Path, sources: list[Path], required: tuple[str, ...], drafts: Path | None = None
    ) -> None:
        """Refuses now, and not after minutes of fitting."""
        self.path, self.place, self.written = path, path, list[str]()
        nearest = next(each for each in (path, *path.absolute().parents) if os.path.lexists(each))
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"--out: {nearest} is not a folder that can be written to")
        self._sources, self._drafts = [each for each in sources if each.exists()], drafts
        if (path / INCOMING).is_dir():  # a run was killed in that moment
            self._move_in()
        for name in required:
            self._require_free(name)

    @property
    def is_apart(self) -> bool:
        return self.place != self.path

    def _is_input(self, target: Path) -> bool:
        return target.exists() and any(map(target.samefile, self._sources))

    def _obstacle(self, name: str) -> str:
        """Why no result may take that name, if anything is in the way."""
        target = self.path / name
        if target.is_dir() or self._is_input(target):
            return f"{target} is a folder or the input, and cannot be replaced"
        if os.path.lexists(target.parent) and not target.parent.is_dir():
            return f"{target.parent} is not a folder"
        if target.is_file() and target.stat().st_size and not is_ours(target):
            return f"{target} was not written by vbhmm"
        return ""

    def _require_free(self, name: str) -> None:
        if obstacle := self._obstacle(name):
            raise InputError(f"--out: {obstacle}; move it, or give another folder")

    def write(self, name: str, pieces: Iterable[str] | bytes) -> None:
        self._require_free(name)  # a file may have come during the fit
        (self.place / name).parent.mkdir(exist_ok=True)
        write_safely(self.place / name, pieces, like=self.path / name)
        self.written += [name] * (name not in self.written)

    def offer(self, name: str, pieces: Iterable[str] | bytes) -> None:
        """For a result that is not worth refusing the folder."""
        if obstacle := self._obstacle(name):
            say(f"note: {name} is not saved, as {obstacle}")
        else:
            self.write(name, pieces)

    def save_model(self, text: str) -> None:
        """It comes before all other results, and goes elsewhere if it cannot be here."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            if self._drafts or results_in(self.path):
                self.place = _free_name(self._drafts or self.path / UNFINISHED)
                self.place.mkdir()
            self.write(MODEL, [text])
        except (OSError, InputError) as error:
            rescued = Path(tempfile.mkdtemp(prefix="vbhmm-")) / MODEL
            write_safely(rescued, [text])
            raise InputError(f"{error}. The model is saved as {rescued} instead") from None
        finally:
            if self.is_apart and not self.written:
                with suppress(OSError):
                    self.place.rmdir()

    def finish(self) -> None:
        """Let the results take the place of the earlier ones, unless a signal has come."""
        commit()
        if self.is_apart:
            for name in self.written:
                self._require_free(name)
            if self._drafts:  # they may be on another disk, and the next step must be a single one
                self.place = Path(shutil.move(self.place, _free_name(self.path / UNFINISHED)))
            self.place = self.place.rename(self.path / INCOMING)
            self._move_in()
            self.place = self.path

    def _move_in(self) -> None:
        """No file of one fit ever lies beside the other's model, and it can be resumed."""
        incoming = self.path / INCOMING
        files = filter(Path.is_file, incoming.rglob("[!.]*"))
        in_order = sorted(files, key=lambda each: (each.name != MODEL, each.name == PAGE))
        moves = {each: self.path / each.relative_to(incoming) for each in in_order}
        if incoming / MODEL in moves:
            for old in reversed(results_in(self.path)):
                if old.name == MODEL or self._is_input(old):
                    continue
                if old in moves.values():
                    clear(old)
                else:
                    old.unlink()
        for new, target in moves.items():
            target.parent.mkdir(exist_ok=True)
            move(new, target)
        shutil.rmtree(incoming)

    def report(self) -> str:
        """What has been written, and where."""
        tops = ("".join(name.partition("/")[:2]) for name in self.written)
        line = f"Wrote {', '.join(dict.fromkeys(tops))} to {self.place}"
        is_spared = self.is_apart and self.place.name != INCOMING and results_in(self.path)
        return line + f". The earlier fit in {self.path} is as it was." * bool(is_spared)


def _free_name(path: Path) -> Path:
    """With a number, if an earlier run has left one of that name."""
    names = (path.with_name(path.name + f"-{number}" * (number > 1)) for number in count(1))
    return next(each for each in names if not os.path.lexists(each))
