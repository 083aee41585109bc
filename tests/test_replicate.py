"""What `vbhmm replicate` hands to Snakemake."""

import pytest

from vbhmm.study.stored.tables import Run


@pytest.fixture
def here(tmp_path):
    (tmp_path / "here").mkdir()
    return tmp_path / "here"


@pytest.mark.parametrize("name", ["default/notes.txt", "profiles/default/config.yaml", "yaml.py"])
def test_what_the_working_folder_holds_is_ignored(fresh, here, name):
    (here / name).parent.mkdir(parents=True, exist_ok=True)
    (here / name).write_text("another project's file")
    assert "render_report" in fresh.replicate("--config", "smoke", "--", "--dry-run", cwd=here)


@pytest.mark.parametrize("way", [("--profile", "slurm", "--"), ("--", "--profile", "slurm")])
def test_a_profile_of_the_user_comes_before_the_shipped_one(fresh, here, way):
    (here / "slurm").mkdir()
    (here / "slurm" / "config.yaml").write_text("until: [quadrature]")
    output = fresh.replicate("--config", "smoke", *way, "--dry-run", cwd=here)
    assert "quadrature" in output and "render_report" not in output


def test_a_folder_that_is_no_profile_does_not_hide_the_shipped_one(fresh, here):
    (here / "slurm").mkdir()
    output = fresh.replicate("--config", "smoke", "--profile", "slurm", "--", "-n", cwd=here)
    assert str(fresh.folder / "profiles" / "slurm") in output


def test_a_setting_after_the_dashes_reaches_the_run(fresh, here):
    fresh.replicate("--config", "smoke", "--", "config.json", "--config", "seed=77", cwd=here)
    assert Run(here / "results" / "smoke").plan.settings["seed"] == 77
