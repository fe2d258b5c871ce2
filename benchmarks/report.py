"""Tables of results, printed as Markdown."""


def figure(value):
    if value is None or isinstance(value, str):
        return value or ""
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def print_table(title, rows):
    """Print rows that map column names to figures. The first column labels the row."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    print(f"\n### {title}\n")
    print("| " + " | ".join(columns) + " |")
    print("|---|" + "--:|" * (len(columns) - 1))
    for row in rows:
        print("| " + " | ".join(figure(row.get(column)) for column in columns) + " |")


def with_speedups(row, peers):
    """Add, for each of these peers that the row has, its time over cujit's."""
    timed = {name for name, value in row.items() if isinstance(value, float)}
    return row | {
        f"x {peer}": row[peer] / row["cujit"] for peer in peers if {peer, "cujit"} <= timed
    }
