"""Whether optimal play and tuning reach their reference values, and in what processor time and memory.

python benchmarks/optimal.py
"""

import json
import math
import sys

from worst_case import measured, show

MOST_MEGABYTES = 2000
TUNE = "tune --vary rate_scale=0.2..5 --rounds 100"
COMMANDS = {  # The command, the reference value, its relative tolerance, and the seconds that it may take.
    "V(4, 200)": ("minimax --experts 4 --rounds 200", 8.8731694978, 1e-10, 30),
    "V(5, 100)": ("minimax --experts 5 --rounds 100", 6.9382790117, 1e-10, 30),
    "V(6, 50)": ("minimax --experts 6 --rounds 50", 5.2812050772, 1e-10, 30),
    "V(3, 1000)": ("minimax --experts 3 --rounds 1000", 16.8250871250, 5e-11, 30),
    "least tail, 3 experts": ("minimax --experts 3 --rounds 100 --exceed 30", 6.560243338e-8, 1e-9, 30),
    "tune fpl, 0/1 losses": (f"{TUNE} --master fpl --levels 1", 7.962126173, 1e-7, 6),
    "tune fpl": (f"{TUNE} --master fpl", 8.115777491, 1e-3, 8),  # The reference is for losses in eighths.
    "tune hedge": (f"{TUNE} --master hedge", 7.284058712, 1e-3, 8),
}

if __name__ == "__main__":
    for name, (command, known, tolerance, most_seconds) in COMMANDS.items():
        printed, seconds, megabytes = measured([sys.executable, "-m", "arena", *command.split(), "--json"])
        value = json.loads(printed)["value"]
        is_met = math.isclose(value, known, rel_tol=tolerance) and seconds < most_seconds and megabytes < MOST_MEGABYTES
        show(name, seconds, f"{megabytes:.0f} MB, {value:.11g} for {known}", is_met)
