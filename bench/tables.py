"""Results as rows of Markdown."""


def print_head(titles: str, words: int = 1) -> None:
    """The titles are separated by bars. The first `words` columns hold text, the rest numbers."""
    numbers = titles.count("|") + 1 - words
    print(f"\n| {titles} |\n{'|---' * words}{'|---:' * numbers}|")


def print_row(title: str, cells: list[str]) -> None:
    print(f"| {title} | {' | '.join(cells)} |", flush=True)
