"""Prints each requirement of the product, pinned to the lowest version that pyproject.toml allows."""

import tomllib
from pathlib import Path

project = tomllib.loads(Path(__file__).parents[1].joinpath("pyproject.toml").read_text())["project"]
for requirement in project["dependencies"] + project["optional-dependencies"]["cluster"]:
    if ";" not in requirement:  # The others are upper limits for other systems.
        name, floor = requirement.split(">=")
        print(f"{name}=={floor}")
