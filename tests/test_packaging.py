"""What the package requires, and the names that it leaves to users."""

import ast
import os
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement

import arena
from adversaries.table import Table

ROOT = Path(__file__).parents[1]
OPTIONAL = {"distributed", "scikit-learn"}
"""The first comes with the extra `cluster`. The second is imported only to serve its own users."""
NOT_INSTALLED = {"arena", "annotationlib"}  # The second is in the standard library from Python 3.14 on.


def test_the_requirements_are_exactly_what_is_imported():
    modules = set()
    for path in [*ROOT.glob("arena/**/*.py"), *ROOT.glob("adversaries/*.py")]:
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                modules |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and not node.level:
                modules.add(node.module.partition(".")[0])
    providers = packages_distributions()
    imported = {providers[name][0].lower() for name in modules - sys.stdlib_module_names - NOT_INSTALLED}
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    loaded_by_others = {"tzdata"}  # By zoneinfo.
    assert (imported - OPTIONAL) | loaded_by_others == {Requirement(requirement).name for requirement in requirements}


def test_importing_a_built_in_gives_the_registered_class():
    Path("t.csv").write_text("a,b\n0,1\n")
    assert type(arena.adversary("table:path=t.csv")) is Table


SCRIPT = """
import arena
{first}
if __name__ == "__main__":
    arena.run(masters="ftl", adversaries=["drift", "chaser"], rounds=3, replicas=2, workers={workers})
    from {module} import MINE
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "first", "workers"),
    [("adversaries.py", "import adversaries", 2), ("adversaries/__init__.py", "", 1), ("adversaries/chaser.py", "", 1)],
)
def test_a_users_own_adversaries_and_the_built_ins_both_load(file, first, workers):
    Path(file).parent.mkdir(exist_ok=True)
    Path(file).write_text("MINE = 1")
    module = file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    Path("study.py").write_text(SCRIPT.format(first=first, workers=workers, module=module))
    # With the checkout on the path, Python finds the packages as it does those of a wheel.
    subprocess.run([sys.executable, "study.py"], check=True, env=os.environ | {"PYTHONPATH": str(ROOT)})


@pytest.mark.slow
def test_a_scripts_own_adversaries_reach_the_workers_and_the_run_folder():
    Path("adversaries.py").write_text(
        "import arena\nclass Mine(arena.Adversary):\n    def move(self, state, view): return [0, 1]"
    )
    Path("study.py").write_text(
        "import arena, adversaries\n"
        "scenario = arena.Scenario(masters='ftl', adversaries=[adversaries.Mine(), 'drift'], rounds=3, replicas=2)"
    )
    command = [sys.executable, "-P", "-m", "arena"]
    subprocess.run([*command, "run", "study.py", "--workers", "2", "--out", "run"], check=True)
    Path("adversaries.py").unlink()
    subprocess.run([*command, "replay", "run", "--trust"], check=True)
