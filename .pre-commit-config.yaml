# uv run pre-commit install
# The hooks run the project's own tools, so their versions are those that pyproject.toml pins.
exclude: ^(results|tests/stored)/
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: uv run ruff check --fix --force-exclude
        language: system
        types_or: [python, jupyter]
      - id: ruff-format
        name: ruff format
        entry: uv run ruff format --force-exclude
        language: system
        types_or: [python, jupyter]
      - id: snakefmt
        name: snakefmt
        entry: uv run snakefmt
        language: system
        files: (^Snakefile|\.smk)$
      - id: snakemake-lint
        name: snakemake --lint
        entry: uv run python .ci/lint_workflow.py
        language: system
        files: (^Snakefile|\.smk)$
        pass_filenames: false
      - id: mypy
        name: mypy
        entry: uv run mypy
        language: system
        files: ^src/
        pass_filenames: false
      - id: layers
        name: the order of the layers
        entry: uv run lint-imports
        language: system
        files: ^src/
        pass_filenames: false
      - id: environment
        name: environment.yml follows the pins
        entry: uv run python .ci/environment.py
        language: system
        files: ^(pyproject\.toml|environment\.yml|\.python-version)$
        pass_filenames: false
