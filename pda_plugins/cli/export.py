"""`pda export`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from pda_plugins.cli import flags


def export(
    file: flags.ModelFile,
    out: Annotated[
        Path | None,
        Option(dir_okay=False, help="The .npz to write [the file's name, plus -vectors]."),
    ] = None,
) -> None:
    """Write vectors whose dot product ranks as the model does, for a nearest-neighbour index."""
    from pda_plugins import load
    from pda_plugins.models.contract.exporting import check_target

    out = out or file.with_name(f"{file.stem}-vectors.npz")
    check_target(out)
    vectors = load(file).export()
    vectors.save(out)
    print(
        f"Saved vectors of length {vectors.item_vectors.shape[1]} for {len(vectors.user_ids):,} "
        f"users and {len(vectors.item_ids):,} items as {out}. Search them by inner product."
    )
    for sentence in vectors.left_out:
        print(sentence)
