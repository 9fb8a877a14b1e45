"""Results as Markdown, ready for the docs."""

from collections.abc import Iterable


def print_table(headings: str, rows: Iterable[Iterable[object]]) -> None:
    """`headings` are divided by bars. Each row is printed as soon as it is measured."""
    print(f"| {headings} |\n|{' --- |' * (headings.count('|') + 1)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
