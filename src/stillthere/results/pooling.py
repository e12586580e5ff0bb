"""One table of measures for many results."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from stillthere.core.errors import InputError
from stillthere.core.outputs import AnyPath, atomic_text, is_file_name
from stillthere.formats.claims import Origin, claim, digest_of
from stillthere.formats.meta import find_meta, read_meta
from stillthere.results.exports.tables import write_table
from stillthere.results.footage import source_name
from stillthere.results.measures import Measure, measures
from stillthere.results.places import Regions
from stillthere.results.result import read_result


def write_measures(
    results: Sequence[AnyPath],
    path: AnyPath,
    *,
    zones: Regions | None = None,
    shelters: Regions | None = None,
    scale: Any = None,
    bin_s: float | None = None,
    force: bool = False,
) -> None:
    """Write the measures of these saved results as one CSV table, reading one at a time.

    `video` is each result's source. Where that would not tell two apart, it is the result's path.
    """
    if is_file_name(path) and Path(path).suffix.lower() not in ("", ".csv"):
        raise InputError(f"{path} does not name a CSV table.\nEnd it with .csv.")
    paths = list({Path(each).resolve(): Path(each) for each in results}.values())
    meta_paths = [find_meta(each) for each in paths]
    sources, digests = [], []
    for meta in map(read_meta, meta_paths):
        sources.append(source_name(meta))
        digests.append(str(Origin.of(meta).digest))
    counts = Counter(sources)

    def records() -> Iterator[Measure]:
        for each, source in zip(paths, sources, strict=True):
            video = source if source and counts[source] == 1 else str(each)
            for record in measures(read_result(each), zones, scale, bin_s, shelters=shelters):
                yield record._replace(video=video)

    origin = Origin(digest_of("measures", *sorted(digests)))
    with claim([path], origin, inputs=[*paths, *meta_paths], force=force):
        # Standard output cannot be taken back, so it gets nothing until all has been read.
        table = records() if is_file_name(path) else list(records())
        with atomic_text(path) as file:
            write_table(file, Measure._fields, table)
