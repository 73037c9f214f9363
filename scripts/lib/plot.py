"""Draws allocation time against overhead as an SVG, with both axes logarithmic."""

from dataclasses import dataclass
from html import escape
from math import log

WIDTH, HEIGHT = 720, 440
LEFT, RIGHT, TOP, BOTTOM = 70, 690, 50, 380
TICKS = [0.02, 0.05, 0.1, 0.15, 0.25, 0.5, 0.75, 1, 1.5, 2, 3, 5, 8, 15, 30]
# The factor by which an axis reaches past its points, to leave room for their labels.
MARGIN = 1.6
OURS, PEERS, INK, GRID = "#0b62c4", "#5b6470", "#1f2328", "#e3e6ea"


@dataclass
class Point:
    name: str
    # Both as multiples of Ion's.
    time: float
    overhead: float
    measured: bool = True


class Axis:
    """Spans the values with a margin, from the pixel `start` to the pixel `end`."""

    def __init__(self, values, start, end):
        self.low, self.high, self.start, self.end = min(values) / MARGIN, max(values) * MARGIN, start, end
        self.ticks = [tick for tick in TICKS if self.low <= tick <= self.high]

    def __call__(self, value):
        return round(self.start + (self.end - self.start) * log(value / self.low) / log(self.high / self.low), 1)


def text(x, y, words, anchor="middle", style=""):
    return f'<text x="{x:g}" y="{y:g}" text-anchor="{anchor}" {style}>{escape(words)}</text>'


def marker(point, x, y):
    """A dot and its label, on the side that has room. A quoted point is hollow, and labelled below."""
    colour = OURS if point.name.startswith("regsplit") else PEERS
    figures = f"time {point.time:.2f}×, overhead {point.overhead:.2f}×"
    anchor, dx = ("end", 6) if x > (LEFT + RIGHT) / 2 else ("start", -6)
    dy = 22 if not point.measured or point.name == "regsplit" else -27
    caveat = [] if point.measured else [text(x + dx, y + dy + 30, "quoted, not measured here", anchor, 'font-size="12"')]
    return caveat + [
        f'<circle cx="{x}" cy="{y}" r="6" stroke="{colour}" stroke-width="2" fill="{colour if point.measured else "white"}"/>',
        text(x + dx, y + dy, point.name, anchor, f'font-weight="bold" fill="{colour}"'),
        text(x + dx, y + dy + 15, figures, anchor, 'font-size="12"'),
    ]


def draw(points):
    x = Axis([point.time for point in points], LEFT, RIGHT)
    y = Axis([point.overhead for point in points], BOTTOM, TOP)
    title = "Allocation time against overhead on Cranelift's functions: lower left is better"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" role="img" '
        f'font-family="sans-serif" font-size="13" fill="{INK}">',
        f"<title>{escape(title)}</title>",
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        text(LEFT, 28, title, "start", 'font-size="15"'),
    ]
    for tick in x.ticks:
        parts += [f'<path d="M{x(tick)} {TOP}V{BOTTOM}" stroke="{GRID}"/>', text(x(tick), BOTTOM + 18, f"{tick:g}×")]
    for tick in y.ticks:
        parts += [f'<path d="M{LEFT} {y(tick)}H{RIGHT}" stroke="{GRID}"/>', text(LEFT - 8, y(tick) + 4, f"{tick:g}×", "end")]
    parts += [
        f'<path d="M{LEFT} {TOP}V{BOTTOM}H{RIGHT}" stroke="{PEERS}" fill="none"/>',
        text((LEFT + RIGHT) / 2, HEIGHT - 16, "Allocation time, relative to Ion"),
        text(-(TOP + BOTTOM) / 2, 18, "Overhead, relative to Ion", style='transform="rotate(-90)"'),
    ]
    for point in points:
        parts += marker(point, x(point.time), y(point.overhead))
    return "\n".join(parts) + "\n</svg>\n"
