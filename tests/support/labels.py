"""Labels a sample as a person with a spreadsheet would."""

import csv
import io


def label(project, criterion, size, verdict, column="passed", *options):
    """`verdict` gets each row of the sheet. Gives what the import said, and the rows."""
    (project.root / "s.csv").unlink(missing_ok=True)
    drawn = ("--criterion", criterion, "--sample", str(size), "--out", "s.csv", *options)
    project("labels", "export", "latest", *drawn, code=0)
    with (project.root / "s.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [*csv.DictReader(file)]
    writer = csv.DictWriter(text := io.StringIO(), [*rows[0]])
    writer.writeheader()
    writer.writerows(row | {column: verdict(row)} for row in rows)
    project.write("s.csv", text.getvalue().encode())
    return project("labels", "import", "s.csv", code=0), rows
