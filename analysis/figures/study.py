"""Draws the figures of a report beside its report.json. `residua analyze` runs this."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path

import error_fields
import ranking_study
import training_study
from layout import compose
from style import save, use_style
from tables import Drawing, Record, Study

KINDS = {"training": training_study.drawings, "ranking": ranking_study.drawings}


def drawings(study: Study, fields: list[Record]) -> Iterator[Drawing]:
    yield from KINDS[study.record["kind"]](study)
    own = [request for request in fields if request["stem"] == study.record["stem"]]
    for number, request in enumerate(own, 1):
        yield error_fields.drawing(request, f"fields-{number}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--report", type=Path, required=True)
    parser.add_argument("--fields", type=Path, help="JSON: the figures of error fields")
    parser.add_argument("--listing", type=Path, help="gets each figure's file and caption")
    parser.add_argument("--format", default="png")
    options = parser.parse_args()

    use_style()
    fields = json.loads(options.fields.read_bytes()) if options.fields else []
    listing = []
    for study in map(Study, json.loads(options.report.read_bytes())["studies"]):
        stem = study.record["stem"]
        for drawing in drawings(study, fields):
            file = f"{stem}.{drawing.name}.{options.format}"
            figure = compose(f"{study.heading()}: {drawing.title}", drawing.rows)
            save(figure, options.report.with_name(file), options.format)
            listing.append({"stem": stem, "file": file, "caption": drawing.caption})
    if options.listing:
        options.listing.write_text(json.dumps(listing))


if __name__ == "__main__":
    main()
