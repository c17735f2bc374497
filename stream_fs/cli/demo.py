"""`stream-fs demo`."""

from typing import Annotated

import typer
from rich.text import Text

import stream_fs as sfs
from stream_fs.cli.terminal import create_console, create_table

_REVIEW_COUNT, _WINDOW_SIZE, _TERM_COUNT = 20_000, 2_000, 16


def run_demo(seed: Annotated[int, typer.Option(help="The seed of the simulation.")] = 0) -> None:
    """Watch terms enter and leave on a simulated review stream."""
    texts, ratings = zip(*sfs.simulated_reviews(_REVIEW_COUNT, seed), strict=True)
    model = sfs.ReviewRater(k=_TERM_COUNT, ngrams=1, refresh_every=_WINDOW_SIZE // 4)
    console = create_console()
    console.print(
        f"{_REVIEW_COUNT:,} simulated reviews: of headphones, then from halfway of coffee makers."
    )
    for index in (0, -1):
        console.print(f"  {ratings[index]}/5  {texts[index]}", style="dim")
    console.print(
        f"The model predicts each review, learns it, and keeps the best {_TERM_COUNT} terms.\n"
    )

    table = create_table()
    table.add_column("reviews", justify="right")
    table.add_column("macro MAE", justify="right")
    table.add_column("terms entering (+) and leaving (-)")
    selected: tuple[str, ...] = ()
    for start in range(0, _REVIEW_COUNT, _WINDOW_SIZE):
        if start == _REVIEW_COUNT // 2:
            table.add_row("", "", Text("(the product changes)", style="italic"))
        window, metric = slice(start, start + _WINDOW_SIZE), sfs.metrics.MacroMAE()
        predicted = model.predict_then_learn_many(texts[window], ratings[window])
        for pair in zip(ratings[window], predicted, strict=True):
            metric.update(*pair)
        previous, selected = selected, tuple(model.selector.snapshot or ())
        changes = [Text(f"+{term}", "green") for term in selected if term not in previous]
        changes += [Text(f"-{term}", "red") for term in previous if term not in selected]
        table.add_row(f"{window.stop:,}", f"{metric.get():.2f}", Text(" ").join(changes))
    console.print(table)

    review = "It is velvety and aromatic, but leaking"
    contributions = (f"{term} {value:+.2f}" for term, value in model.explain_one(review).items())
    baseline = model.evaluation.get_constant_baseline().macro_mae
    console.print(
        f"\nErrors are in stars, per {_WINDOW_SIZE:,} reviews; a constant guess has {baseline:.2f}."
    )
    console.print(f'No review was read twice. "{review}"')
    console.print(f"now gets {model.predict_one(review)}/5: {', '.join(contributions)}.")
    console.print("\nNext: stream-fs learn reviews.csv --model reviews.sfs")
