"""Puts measured tables and the chart into docs/."""

from __future__ import annotations

import re
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

DOCS = Path(__file__).resolve().parents[1] / "docs"

# By number of threads, by model.
Speeds = dict[int, dict[str, float]]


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
    figure = Figure(figsize=(8.5, 5), layout="constrained")
    panels = figure.subplots(1, len(speeds), sharex=True, sharey=True, squeeze=False)[0]
    for panel, (threads, by_model) in zip(panels, speeds.items(), strict=True):
        bars = panel.barh(list(by_model), list(by_model.values()), 0.7, color="#2b6cb0")
        panel.bar_label(bars, fmt="%.2f", padding=2, fontsize=8)
        panel.axvline(1, color="black", linewidth=0.8)
        panel.margins(x=0.12, y=0.02)
        panel.set_title(f"{threads} thread{'s' if threads > 1 else ''}")
        panel.set_xlabel("The faster peer's time over tenon's")
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].invert_yaxis()
    figure.savefig(DOCS / "speed.svg", metadata={"Date": None, "Creator": None, "Type": None})
