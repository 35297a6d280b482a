"""bigWig files, which hold a value for stretches of a genome."""

import tempfile
from collections.abc import Mapping
from pathlib import Path

from clustersel.jit import Floats, Ints
from clustersel.sequence.loci import Texts


def format_bigwig(
    sizes: Mapping[str, int], chroms: Texts, starts: Ints, ends: Ints, values: Floats
) -> bytes:
    """The bytes of a file. There must be some stretches, sorted by name and start, and apart."""
    import pybigtools

    stretches = zip(*(own.tolist() for own in (chroms, starts, ends, values)), strict=True)
    with tempfile.TemporaryDirectory() as folder:
        pybigtools.open(str(path := Path(folder, "track.bw")), "w").write(dict(sizes), stretches)
        return path.read_bytes()
