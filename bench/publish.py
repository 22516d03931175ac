"""Puts measured tables and the chart into docs/."""

from __future__ import annotations

import re
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parents[1] / "docs"

# By number of threads, by peer, by model.
Speeds = dict[int, dict[str, dict[str, float]]]


def replace_table(name: str, table: str) -> None:
    page = DOCS / "performance.md"
    between = re.compile(rf"(<!-- {name} -->).*?(<!-- end -->)", re.DOTALL)
    content, count = between.subn(
        lambda marks: f"{marks[1]}\n\n{table}\n\n{marks[2]}", page.read_text()
    )
    if count != 1:
        raise ValueError(f"{page}: expected one place marked '<!-- {name} -->', found {count}")
    page.write_text(content)


def draw_chart(speeds: Speeds) -> None:
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "tenon", "font.size": 9})
    figure = Figure(figsize=(8.5, 4.2), layout="constrained")
    panels = figure.subplots(1, len(speeds), sharex=True, sharey=True, squeeze=False)[0]
    for panel, (threads, by_peer) in zip(panels, speeds.items(), strict=True):
        for position, (peer, by_model) in enumerate(by_peer.items()):
            rows = [row + 0.4 * position - 0.2 for row in range(len(by_model))]
            colour = ("#2b6cb0", "#a0aec0")[position]
            bars = panel.barh(rows, by_model.values(), 0.38, label=f"against {peer}", color=colour)
            panel.bar_label(bars, fmt="%.2f", padding=2, fontsize=8)
            panel.set_yticks(range(len(by_model)), by_model.keys())
        panel.axvline(1, color="black", linewidth=0.8)
        panel.margins(x=0.12, y=0.02)
        panel.set_title(f"{threads} thread{'s' if threads > 1 else ''}")
        panel.set_xlabel("The peer's time over tenon's")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    legend = panels[0].get_legend_handles_labels()
    figure.legend(*legend, loc="outside lower center", ncols=2, frameon=False)
    figure.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None, "Type": None})
