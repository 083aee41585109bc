"""From a file's bytes to its text, whatever its compression and encoding."""

import unicodedata
from pathlib import Path

from charset_normalizer import from_bytes
from xopen import xopen

from vbhmm.common.errors import InputError, warn
from vbhmm.data.options import Options
from vbhmm.io.readers import workbook
from vbhmm.io.readers.records import MAX_BYTES, MAX_CHARACTERS

_COMPRESSED = {".gz", ".bgz", ".bgzf", ".gzip", ".bz2", ".xz", ".zst"}
# In order of preference. Symbols need not look like any language, so that is not weighed, and
# UTF-16 and UTF-32 are known by their byte-order marks.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252"]
# How each begins, and the names that it goes by.
_BINARY_FORMATS = {
    "a NumPy file": (b"\x93NUMPY", ".npy .npz"),
    "a MATLAB file": (b"MATLAB 5.0 MAT", ".mat"),
    "a Parquet file": (b"PAR1\x15", ".parquet .pq"),
    "an Arrow file": (b"ARROW1", ".arrow .feather"),
    "an HDF5 or NetCDF file": (b"\x89HDF", ".h5 .hdf5 .nc"),
    "a file of R": (b"RDX3\n", ".rds .rda .rdata"),
    "a file of SPSS, Stata or SAS": (b"$FL2@", ".sav .dta .sas7bdat .xpt"),
    "an SQLite database": (b"SQLite format 3", ".sqlite"),
    "a pickle": (b"\x80\x04\x95", ".pkl .pickle"),
    "a PDF": (b"%PDF-", ".pdf"),
    "a ZIP archive, which must be unpacked": (b"PK\x03\x04", ".zip"),
}
_ADVICE = "name its encoding, as in --encoding utf-16-le or shift-jis"


def suffix_of(path: Path) -> str:
    """That of the file's format, without that of its compression."""
    name = Path(path.name.lower())
    return Path(name.stem).suffix if name.suffix in _COMPRESSED else name.suffix


def text_of(path: Path, options: Options, room: int) -> str:
    """A workbook's sheet comes as CSV. `room` is the number of characters still allowed."""
    content, suffix = _bytes_of(path), suffix_of(path)
    if suffix in workbook.SUFFIXES:
        text = workbook.as_csv(content, options.sheet)
    else:
        _require_text(content, suffix)
        text = _decoded(content, options.encoding)
    if len(text) > room:
        subject = "the file has" if room == MAX_CHARACTERS else "with it, the files have"
        raise InputError(f"{subject} more than the limit of {MAX_CHARACTERS:,} characters")
    if "\0" in text:
        raise InputError(f"the file holds NUL bytes; if it is text, {_ADVICE}")
    if text[-10:].rstrip().endswith("\x1a"):  # the end-of-file mark of DOS
        text = text[: text.rindex("\x1a")]
    text = text.removeprefix("\ufeff")
    if not text or text.isspace():
        raise InputError("the file is empty")
    return unicodedata.normalize("NFC", text)  # é is one symbol, however it was typed


def _bytes_of(path: Path) -> bytes:
    with path.open("rb") as packed:
        try:
            with xopen(packed, "rb", threads=0) as file:
                content = file.read(MAX_BYTES + 1)
        except MemoryError:
            raise
        except Exception as error:  # each of xopen's back ends has errors of its own
            raise InputError(f"the file cannot be unpacked: {error}") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"the file has more than the limit of {MAX_CHARACTERS:,} characters")
    return content


def _require_text(content: bytes, suffix: str) -> None:
    for name, (beginning, suffixes) in _BINARY_FORMATS.items():
        if content.startswith(beginning) or (suffix in suffixes.split() and b"\0" in content):
            raise InputError(
                f"this is {name}. vbhmm reads CSV, TSV, workbooks, text, FASTA and ChromHMM's "
                "files: save it as CSV, or load it in Python and pass the array or the data frame"
            )


def _decoded(content: bytes, encoding: str | None) -> str:
    if encoding:
        try:
            return content.decode(encoding)
        except (UnicodeError, LookupError) as error:
            raise InputError(f"--encoding {encoding}: {error}") from None
    matches = from_bytes(
        content, cp_isolation=_ENCODINGS, threshold=float("inf"), preemptive_behaviour=False
    )
    if not matches:
        raise InputError(f"the file is not UTF-8, UTF-16 or cp1252; if it is text, {_ADVICE}")
    match = min(matches, key=lambda each: _ENCODINGS.index(each.encoding))
    if match.encoding == "cp1252":
        warn("the file is not UTF-8, and is read as cp1252; --encoding names another")
    return str(match)
