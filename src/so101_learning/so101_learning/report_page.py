"""One HTML file that opens anywhere and fetches nothing. Text given to these functions stays text."""

import html
from collections.abc import Iterable, Sequence
from pathlib import Path

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from so101_description import So101Error

COLOURS = (
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
)  # Okabe and Ito's, for colour-blind readers

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: white; }
body { max-width: 1500px; margin: 0 auto; padding: 1em 2em; }
p { max-width: 60em; }
h3 { overflow-wrap: anywhere; margin-bottom: 0; }
.table { overflow-x: auto; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: .25em .7em; text-align: right; border-bottom: 1px solid #ddd; }
th:first-child, td:first-child { text-align: left; }
.columns { display: grid; gap: 0 1em; grid-template-columns: repeat(auto-fit, minmax(min(440px, 100%), 1fr)); }
.columns > section { min-width: 0; }
"""
# A figure is drawn when it nears the screen, so that a page of a hundred opens at once.
_DRAW = """
function draw(place) {
  watcher.unobserve(place);
  if (place.data) return;
  const {data, layout} = JSON.parse(place.nextElementSibling.textContent);
  Plotly.newPlot(place, data, layout, {responsive: true, displaylogo: false, showSendToCloud: false});
}
const watcher = new IntersectionObserver(
  entries => entries.filter(entry => entry.isIntersecting).forEach(entry => draw(entry.target)),
  {rootMargin: "1000px"});
const places = document.querySelectorAll(".figure");
places.forEach(place => watcher.observe(place));
addEventListener("beforeprint", () => places.forEach(draw));
"""
_POLICY = "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"


def plain(text: object) -> str:
    """Text for a page, or for a Plotly label, which would otherwise take tags and links."""
    return html.escape(str(text), quote=False)


def heading(text: str, level: int = 2) -> str:
    return f"<h{level}>{plain(text)}</h{level}>"


def paragraph(text: str) -> str:
    return f"<p>{plain(text)}</p>"


def table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{plain(cell)}</{tag}>" for cell in cells) + "</tr>"

    body = "\n".join(line("td", row) for row in rows)
    return f'<div class="table"><table><thead>{line("th", header)}</thead><tbody>{body}</tbody></table></div>'


def figure(plot: go.Figure) -> str:
    data = plot.to_json().replace("<", "\\u003c")
    place = f'<div class="figure" style="height: {int(plot.layout.height or 450)}px"></div>'
    return f'{place}<script type="application/json">{data}</script>'


def side_by_side(sections: Iterable[Sequence[str]]) -> str:
    """As many columns as the window has room for."""
    return '<div class="columns">' + "".join(f"<section>{''.join(parts)}</section>" for parts in sections) + "</div>"


def check_page_path(path: str | Path) -> None:
    """An earlier page may be replaced; a log that was named by mistake may not."""
    if Path(path).exists() and Path(path).suffix.lower() not in (".html", ".htm"):
        raise So101Error(f"{path} exists and is not an HTML file: choose another name")


def write_page(path: str | Path, title: str, parts: Iterable[str]) -> None:
    """`parts` come from this module's other functions."""
    check_page_path(path)
    page = [
        '<!doctype html><html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{plain(title)}</title><style>{_STYLE}</style></head><body>",
        heading(title, 1),
        *parts,
        f"<script>{get_plotlyjs()}</script><script>{_DRAW}</script></body></html>\n",
    ]
    try:
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text("\n".join(page), "utf-8", errors="replace")
    except OSError as error:
        raise So101Error(f"cannot write {path}: {error.strerror}") from error
