"""Draws the headline ratios as bars."""

from matplotlib.figure import Figure


def plot(ratios, path):
    """`ratios` has our time over the peer's, by case."""
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.barh(
        [f"{case.name}: {ratio:.2f}" for case, ratio in ratios.items()], ratios.values(), color="#7fa8d1"
    )
    targets = {row: case.target for row, case in enumerate(ratios) if case.target}
    axes.plot(targets.values(), targets.keys(), "|", color="#b3261e", markersize=18, mew=2, label="target")
    axes.axvline(1, color="grey", linestyle=":", label="as fast as the peer")
    axes.set(xlabel="Our time over the peer's; shorter is faster", ylim=(len(ratios) - 0.4, -0.6))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower right", frameon=False)
    figure.savefig(path, dpi=110, metadata={"Software": None})
