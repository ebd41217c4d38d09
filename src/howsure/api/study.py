"""`study`: from a config to figures and profiles."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from howsure.core.errors import InputError
from howsure.core.notebook import card
from howsure.core.records import FilePath, Json, Progress
from howsure.core.storage import save_json
from howsure.studies.analysis import Analysis
from howsure.studies.config import read_config
from howsure.studies.costs import CellCost, costs
from howsure.studies.findings import findings
from howsure.studies.folder import StudyFolder, write_part
from howsure.studies.profiles.saved import Profiles
from howsure.studies.running import collect


@dataclass(frozen=True, repr=False)
class Study:
    """From `study`: its findings in words, every figure, and the profiles that `select` takes.

    >>> howsure.study(finished_study).profiles.datasets
    [...]
    """

    summary: Json
    """Every figure with its interval, as in the folder's summary.json."""
    profiles: Profiles

    @property
    def findings(self) -> list[str]:
        return findings(self.summary)

    def __repr__(self) -> str:
        return "\n".join(self.findings)

    def _repr_html_(self) -> str:
        rows = self.summary["validation"].items()
        bars = [(f"AUROC of EU on {name}", each["separate"]["eu"]["auroc"]["value"]) for name, each in rows]
        return card("Study", " ".join(self.findings), bars)


def study(
    config: FilePath,
    output: FilePath | None = None,
    *,
    only: Sequence[str] = (),
    ray: str | None = None,
    progress: Progress | None = None,
) -> Study | None:
    """Profile the models and data sets that a TOML file lists.

    It runs what the folder `output` lacks, and analyses it. Given a study's folder as `config`, it only analyses.
    `only` names the models to run here. It returns None while other models are still to run.

    >>> "selection" in howsure.study(finished_study).summary
    True
    """
    if Path(config).is_dir():
        folder = StudyFolder(Path(config))
    elif output is None:
        raise InputError("A study needs a folder to fill: give one with `output=`.")
    elif not collect(read_config(Path(config)), folder := StudyFolder(Path(output)), only, ray, progress):
        return None
    analysis = Analysis(folder)
    found = Study(analysis.summary(), analysis.profiles())
    write_part(folder.summary, found.summary)
    save_json(folder.profiles, found.profiles.model_dump())
    return found


def estimate_study(config: FilePath) -> list[CellCost]:
    """A dry run: the cost of each model on each data set.

    >>> all(cell.usage.requests > cell.questions for cell in howsure.estimate_study(study_config))
    True
    """
    return costs(read_config(Path(config)))
