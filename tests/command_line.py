"""The command line, for tests that have paths and numbers among its words."""

from vbhmm.cli import main


def run(*words):
    return main(list(map(str, words)))
