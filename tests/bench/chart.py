"""The ratios as a bar chart in SVG."""

from xml.sax.saxutils import escape

from .measure import Figure

WIDTH, LEFT, RIGHT, ROW = 720, 110, 170, 34


def chart(figures: list[Figure]) -> str:
    step = (WIDTH - LEFT - RIGHT) / max(figure.ratio for figure in figures)
    height = ROW * len(figures) + 56
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {height}" font-family="sans-serif" '
             f'font-size="13" fill="#1c2330"><rect width="{WIDTH}" height="{height}" fill="#fff"/>',
             f'<text x="{LEFT}" y="20" font-weight="bold">Speed, as a multiple of PostgreSQL\'s own tool</text>']
    for row, figure in enumerate(figures):
        top, length = 32 + row * ROW, figure.ratio * step
        parts += [f'<text x="{LEFT - 8}" y="{top + 16}" text-anchor="end">{escape(figure.name)}</text>',
                  f'<rect x="{LEFT}" y="{top}" width="{length:.0f}" height="22" fill="#2a78d6"/>',
                  f'<text x="{LEFT + length + 6:.0f}" y="{top + 16}">'
                  f'{figure.ratio:.1f}× {escape(figure.peer_name)}</text>']
    one = f"{LEFT + step:.0f}"
    parts += [f'<line x1="{one}" x2="{one}" y1="28" y2="{height - 22}" stroke="#1c2330" stroke-dasharray="3"/>',
              f'<text x="{one}" y="{height - 8}" text-anchor="middle">1×</text></svg>']
    return "\n".join(parts) + "\n"
