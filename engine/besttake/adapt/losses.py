"""A training's losses, as a table and a plot."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

TABLE, PLOT = "losses.csv", "losses.png"


@dataclass
class Losses:
    train: list[float] = field(default_factory=list)
    """From step 1."""
    dev: dict[int, float] = field(default_factory=dict)
    averaged: list[int] = field(default_factory=list)

    @property
    def best(self) -> float:
        return min(self.dev[step] for step in self.averaged)


def table(tasks: Mapping[str, Losses]) -> bytes:
    rows = ["lesson,step,train_loss,dev_loss,averaged"]
    for name, losses in tasks.items():
        for step, loss in enumerate([None, *losses.train]):
            cells = ("" if value is None else f"{value:.7g}" for value in (loss, losses.dev.get(step)))
            rows.append(f"{name},{step},{','.join(cells)},{int(step in losses.averaged)}")
    return "".join(f"{row}\n" for row in rows).encode()


def plot(tasks: Mapping[str, Losses]) -> bytes:
    from matplotlib.figure import Figure

    figure = Figure((8, 3.2 * len(tasks)), layout="constrained")
    for index, (name, losses) in enumerate(tasks.items(), 1):
        axes = figure.add_subplot(len(tasks), 1, index, title=name, xlabel="step", ylabel="loss")
        # A single batch's loss is mostly its noise.
        window = max(1, len(losses.train) // 100)
        means = np.reshape(losses.train[: len(losses.train) // window * window], (-1, window)).mean(axis=1)
        axes.plot(
            window * np.arange(1, len(means) + 1), means, color="#b4bac1", linewidth=1, label="training"
        )
        axes.plot(list(losses.dev), list(losses.dev.values()), ".-", color="#1b6f8a", label="dev")
        if losses.averaged:
            best = [losses.dev[step] for step in losses.averaged]
            axes.plot(losses.averaged, best, "o", color="#b3261e", fillstyle="none", label="averaged")
        axes.legend(frameon=False)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=110, metadata={"Software": None})
    return buffer.getvalue()
