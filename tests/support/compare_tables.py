"""Usage: compare_tables.py STOPFRAME OPTION...

Reads a report as JSON and each of its tables as CSV, and fails unless they hold the same values.
Prints the texts of the CSV cells, one to a line."""
import csv
import io
import json
import subprocess
import sys


def report(*options):
    command = [sys.argv[1], "report", *sys.argv[2:], *options]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.decode("utf-8")


def check_cell(cell, value):
    if isinstance(value, str):
        assert not cell.lstrip().startswith(("=", "+", "-", "@")), cell
        assert cell.removeprefix("'") == value, (cell, value)
        print(cell)
    else:
        assert json.loads(cell or "null") == value, (cell, value)


for name, rows in json.loads(report("-f", "json"), parse_constant=sys.exit)["tables"].items():
    text = report("-f", "csv", "--table", name)
    assert text.count("\n") == text.count("\r\n") == len(rows) + 1, text
    header, *lines = csv.reader(io.StringIO(text, newline=""), strict=True)
    for line, row in zip(lines, rows):
        assert header == list(row) and len(line) == len(header), (header, line, row)
        for cell, value in zip(line, row.values()):
            check_cell(cell, value)
