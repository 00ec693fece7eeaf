import json


def notebook(*cells, **others):
    """A notebook as Jupyter saves it, with a text cell and an empty cell first."""
    items = [{"cell_type": "markdown", "metadata": {}, "source": ["total = 99"]}]
    items += (
        {"cell_type": "code", "outputs": [], "source": cell.splitlines(keepends=True)}
        for cell in ("", *cells)
    )
    return json.dumps({"cells": items, "metadata": {}, "nbformat": 4} | others, indent=1).encode()
