"""The cards that can be simulated. Their figures are typical ones, for a card that drives no screen."""

from typing import NamedTuple

VARIABLE = "SIMULATED_CARD"
"""The environment variable that names the card for a process and its children."""
MIB = 1 << 20


class Card(NamedTuple):
    name: str
    capability: tuple[int, int]
    memory_mib: int
    context_mib: int
    """What CUDA takes before the first tensor is made."""

    @property
    def is_ampere_or_later(self):
        return self.capability >= (8, 0)


CARDS = {
    "4060": Card("Simulated RTX 4060", (8, 9), 7_810, 110),
    "t4": Card("Simulated T4", (7, 5), 14_913, 105),
    "3060": Card("Simulated RTX 3060", (8, 6), 11_910, 110),
    "4090": Card("Simulated RTX 4090", (8, 9), 24_090, 390),
    "h100": Card("Simulated H100", (9, 0), 81_090, 530),
}
