"""Draws speeds relative to libtorch's as an SVG bar chart with a logarithmic axis."""

import math

# Mid tones, which show on both light and dark pages.
INK = "#767f89"
COLOURS = {"tapegrad": "#2f81f7", "JAX": "#d9822b"}
LEGEND = {"tapegrad": "tapegrad, eager", "JAX": "JAX, whole step compiled"}
WIDTH, LEFT, RIGHT, TOP, BAR, GAP = 760, 190, 715, 58, 12, 11
TICKS = [digit * 10.0**power for power in range(-3, 5) for digit in (1, 2, 5)]


def label(x: float, y: float, words: str, anchor: str = "start", colour: str = INK, size: int = 13) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{colour}" font-size="{size}">{words}</text>'


def box(x: float, y: float, width: float, height: float, colour: str, opacity: float = 1) -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f'<rect {place} fill="{colour}" fill-opacity="{opacity}"/>'


def speed_chart(speeds: dict[str, dict[str, float]], threads: int) -> str:
    """`speeds` holds libtorch's time over each engine's, by engine and workload."""
    values = [1.0, *(speed for found in speeds.values() for speed in found.values())]
    low, high = max(t for t in TICKS if t <= min(values)), min(t for t in TICKS if t > max(values))
    workloads = sorted(speeds["tapegrad"], key=speeds["tapegrad"].__getitem__, reverse=True)
    pitch = BAR * len(speeds) + GAP
    bottom = TOP + pitch * len(workloads)

    def x_of(speed: float) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(speed / low) / math.log(high / low)

    title = f"Speed relative to libtorch, on {threads} {'core' if threads == 1 else 'cores'} (higher is faster)"
    parts = [f"<title>{title}</title>", label(LEFT, 20, title, size=15)]
    for place, engine in enumerate(speeds):
        x = LEFT + 150.0 * place
        parts += [box(x, 33, BAR, BAR, COLOURS[engine]), label(x + BAR + 6, 44, LEGEND[engine])]
    for tick in (tick for tick in TICKS if low <= tick <= high):
        parts.append(box(x_of(tick) - 0.5, TOP, 1, bottom - TOP, INK, 1 if tick == 1 else 0.2))
        parts.append(label(x_of(tick), bottom + 17, "libtorch" if tick == 1 else f"{tick:g}&#215;", "middle"))
    for row, workload in enumerate(workloads):
        present = {engine: found[workload] for engine, found in speeds.items() if workload in found}
        middle = TOP + pitch * (row + 0.5)
        parts.append(label(LEFT - 42, middle + 4, workload, "end"))
        for place, (engine, speed) in enumerate(present.items()):
            x, y, colour = x_of(speed), middle + BAR * (place - len(present) / 2), COLOURS[engine]
            words = f"{speed:.{0 if speed >= 10 else 1 if speed >= 2 else 2}f}&#215;"
            offset, anchor = (5, "start") if speed >= 1 else (-5, "end")
            parts.append(box(min(x, x_of(1)), y, abs(x - x_of(1)), BAR - 1, colour))
            parts.append(label(x + offset, y + BAR - 2, words, anchor, colour, 12))

    size = f'width="{WIDTH}" height="{bottom + 28}" viewBox="0 0 {WIDTH} {bottom + 28}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} role="img" font-family="Helvetica, Arial, sans-serif">'
    return "\n".join([opening, *parts, "</svg>\n"])
