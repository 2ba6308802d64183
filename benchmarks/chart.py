"""A bar chart as plain SVG, which a README can show without scripts."""

from html import escape

WIDTH, LABELS, BARS, ROW, TOP = 720, 230, 400, 34, 50


def bars(title: str, values: dict[str, int]) -> str:
    """The first bar stands out."""
    height, parts = TOP + ROW * len(values) + 10, []
    for row, (name, value) in enumerate(values.items()):
        top, length = TOP + ROW * row, round(BARS * value / max(values.values()))
        parts += [
            f'<text x="{LABELS - 10}" y="{top + 17}" text-anchor="end">{escape(name)}</text>',
            f'<rect x="{LABELS}" y="{top}" width="{length}" height="24" fill="{"#9aa5b1" if row else "#1f6feb"}"/>',
            f'<text x="{LABELS + length + 8}" y="{top + 17}">{round(value, -3):,}</text>',
        ]
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}"',
            '  font-family="sans-serif" font-size="14" fill="#1f2933">',
            f'<rect width="{WIDTH}" height="{height}" fill="white"/>',
            f'<text x="{LABELS}" y="30" font-weight="bold">{escape(title)}</text>',
            *parts,
            "</svg>\n",
        ]
    )
