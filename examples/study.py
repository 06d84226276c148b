"""From recordings to how long each exhibit was looked at: `python study.py BAG...`."""

import csv
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

exhibits = Path(__file__).with_suffix(".yaml")
options = ["--params-file", str(exhibits), "-o", "heads.csv", "--summary", "summary.csv"]
subprocess.run(["tokenhpe", "predict", *sys.argv[1:], *options], check=True)

looks_s = defaultdict(list)
for row in csv.DictReader(Path("summary.csv").read_text().splitlines()):
    looks_s[row["target"]].append(float(row["seconds"]))
print("target,visitors,seconds")
for target, seconds in sorted(looks_s.items()):
    print(f"{target},{len(seconds)},{sum(seconds):.1f}")
