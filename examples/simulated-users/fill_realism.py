"""Copies the bundled, model-labelled verdicts into a sheet. In a real project, people fill it."""

import csv
import sys
from pathlib import Path

with (Path(__file__).parent / "labels/realism_verdicts.csv").open(newline="") as file:
    verdicts = {row["scenario_id"]: row for row in csv.DictReader(file)}

with open(sys.argv[1], encoding="utf-8-sig", newline="") as file:
    rows = [row | verdicts[row["scenario_id"]] for row in csv.DictReader(file)]

with open(sys.argv[1], "w", encoding="utf-8-sig", newline="") as file:
    writer = csv.DictWriter(file, list(rows[0]))
    writer.writeheader()
    writer.writerows(rows)
print(f"Filled {len(rows)} rows with model-labelled verdicts.")
