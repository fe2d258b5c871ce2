"""Renders listings: as HTML in a notebook, and as text anywhere else."""

import itertools
import re
from collections.abc import Iterator
from html import escape

from cujit.cuda.inspection.listing import Function, Line, Listing

_PROMOTION = "float32 promoted to float64"
_NO_COMPILER = "There is no PTX to show: run `pip install 'cujit[cu13]'` for NVIDIA's compiler."
_LONGEST_UNFOLDED = 12

# Colours are translucent or inherited, so that they suit light and dark themes alike. The
# doubled class outweighs the notebook's own rules for tables.
_STYLE = """<style>
.cujit { font-size: 13px; line-height: 1.4 }
.cujit h4 { margin: 4px 0; font: 600 14px ui-monospace, monospace; overflow-wrap: anywhere }
.cujit .facts span { display: inline-block; margin: 2px 4px 2px 0; padding: 1px 8px;
  border-radius: 9px; background: #8882 }
.cujit .function { margin: 10px 0 2px; opacity: .75; overflow-wrap: anywhere }
div.cujit.cujit table { width: 100%; margin: 0; table-layout: fixed; border-collapse: collapse }
div.cujit.cujit tr { background: none }
div.cujit.cujit tr:hover { background: #8881 }
div.cujit.cujit :is(td, th) { padding: 1px 5px; text-align: left; vertical-align: top; border: 0;
  border-bottom: 1px solid #8883; font: 12px/1.45 ui-monospace, monospace }
div.cujit.cujit th { font-weight: 600 }
div.cujit.cujit tr > :first-child { width: 3em; text-align: right; opacity: .55 }
div.cujit.cujit th:nth-child(3) { width: 22% }
div.cujit.cujit pre { margin: 0; padding: 0; border: 0; background: none; color: inherit;
  font: 12px/1.45 ui-monospace, monospace; white-space: pre-wrap; overflow-wrap: anywhere }
.cujit .types { color: #2f81d6 }
.cujit mark { color: inherit; background: #f9a82555; border-radius: 2px }
.cujit summary { cursor: pointer; opacity: .75 }
.cujit > details { margin-top: 8px }
.cujit > details > pre { max-height: 30em; overflow: auto }
</style>"""


def _facts(listing: Listing) -> Iterator[str]:
    stats = listing.stats
    yield "sm_" + "".join(map(str, stats.cc))
    if stats.registers is not None:
        yield f"{stats.registers} registers"
        yield f"{stats.spills} B spilled"
        yield f"{stats.shared_memory} B shared"
        yield f"{stats.local_memory} B local"
    yield f"operations: {stats.operations_before} -> {stats.operations_after}"
    outcome = "converged" if stats.converged else "stopped"
    yield f"{outcome} after {stats.iterations} iteration{'s' * (stats.iterations != 1)}"
    yield f"{1000 * sum(stats.seconds.values()):.1f} ms"


def _text_line(line: Line) -> Iterator[str]:
    margin = " " * 6
    yield f"{line.number:5} {line.source}".rstrip()
    for start, end in line.promotions:
        yield f"{margin}{' ' * start}{'^' * max(end - start, 1)} {_PROMOTION}"
    indent = margin + " " * (len(line.source) - len(line.source.lstrip()))
    yield from (f"{indent}# {note}" for note in line.types)
    yield from (f"{indent}| {instruction}" for instruction in line.ptx)


def _text(listing: Listing) -> Iterator[str]:
    yield listing.title
    yield ", ".join(_facts(listing))
    for function in listing.functions:
        yield f"\n{function.name} ({function.file})"
        for line in function.lines:
            yield from _text_line(line)
    if not listing.ptx:
        yield _NO_COMPILER


def _html_source(line: Line) -> str:
    marked = {at for start, end in line.promotions for at in range(start, end)}
    runs = itertools.groupby(enumerate(line.source), lambda pair: pair[0] in marked)
    pieces = ((is_marked, escape("".join(letter for _, letter in run))) for is_marked, run in runs)
    return "".join(f"<mark>{text}</mark>" if is_marked else text for is_marked, text in pieces)


def _html_rows(rows: list[str]) -> str:
    return "<pre>" + "\n".join(rows) + "</pre>"


def _html_ptx(instructions: list[str]) -> str:
    rows = [re.sub(r"^\S*\.f64\.f32\b", r"<mark>\g<0></mark>", escape(row)) for row in instructions]
    if len(rows) <= _LONGEST_UNFOLDED:
        return _html_rows(rows)
    shown = _LONGEST_UNFOLDED // 2
    head, tail = _html_rows(rows[:shown]), _html_rows(rows[shown:])
    return f"{head}<details><summary>{len(rows) - shown} more</summary>{tail}</details>"


def _html_function(function: Function) -> Iterator[str]:
    yield f'<div class="function"><b>{escape(function.name)}</b> {escape(function.file)}</div>'
    yield "<table><tr><th></th><th>Python</th><th>Types</th><th>PTX</th></tr>"
    for line in function.lines:
        notes = [f'<span class="types">{escape(note)}</span>' for note in line.types]
        notes += [f"<mark>{_PROMOTION}</mark>"] * bool(line.promotions)
        # What wraps is indented past the start of its line.
        hang = len(line.source) - len(line.source.lstrip()) + 4
        yield f'<tr><td>{line.number}</td><td><pre style="padding-left: {hang}ch; '
        yield f'text-indent: -{hang}ch">{_html_source(line)}</pre></td>'
        yield f"<td>{_html_rows(notes)}</td><td>{_html_ptx(line.ptx)}</td></tr>"
    yield "</table>"


def _html(listing: Listing) -> Iterator[str]:
    # The last two classes keep MathJax away from the dollar signs in PTX labels.
    yield f'<div class="cujit tex2jax_ignore mathjax_ignore"><h4>{escape(listing.title)}</h4>'
    facts = (escape(fact.replace("->", "\N{RIGHTWARDS ARROW}")) for fact in _facts(listing))
    yield f'<div class="facts">{"".join(f"<span>{fact}</span>" for fact in facts)}</div>'
    for function in listing.functions:
        yield from _html_function(function)
    if listing.ptx:
        yield "<details><summary>All PTX, in order</summary>"
        yield f"<pre>{escape(listing.ptx)}</pre></details>"
    else:
        yield f"<p>{escape(_NO_COMPILER)}</p>"
    yield "</div>"


class Inspection:
    """What `kernel.inspect` returns. Print it, or end a notebook's cell with it."""

    def __init__(self, listings: list[Listing]) -> None:
        self.listings = listings

    def __repr__(self) -> str:
        return "\n\n".join("\n".join(_text(listing)) for listing in self.listings)

    def _repr_html_(self) -> str:
        return _STYLE + "".join(piece for listing in self.listings for piece in _html(listing))
