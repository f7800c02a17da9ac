"""Draws the figures of a report beside its report.json. `residua analyze` runs this."""

import argparse
import json
import sys
from functools import partial
from pathlib import Path

from . import error_fields, ranking_study, training_study
from .layout import compose
from .style import save, use_style
from .tables import Drawings, Record, Study

KINDS = {"training": training_study.drawings, "ranking": ranking_study.drawings}


def drawings(study: Study, fields: list[Record]) -> Drawings:
    own = [request for request in fields if request["stem"] == study.record["stem"]]
    return KINDS[study.record["kind"]](study) | {
        f"fields-{number}": partial(error_fields.drawing, request)
        for number, request in enumerate(own, 1)
    }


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
        for name, make in drawings(study, fields).items():
            file = f"{stem}.{name}.{options.format}"
            try:
                drawing = make()
                figure = compose(f"{study.heading()}: {drawing.title}", drawing.rows)
                save(figure, options.report.with_name(file), options.format)
            except Exception as failure:  # The other figures stand without this one.
                print(f"note: {file} could not be drawn: {failure!r}", file=sys.stderr)
                continue
            listing.append({"stem": stem, "file": file, "caption": drawing.caption})
    if options.listing:
        options.listing.write_text(json.dumps(listing))
