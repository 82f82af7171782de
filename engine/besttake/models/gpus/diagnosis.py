"""From what torch and the driver report, say which cards can be used, and why the others cannot."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

from besttake.models.gpus.builds import (
    FIRST_DRIVERS,
    Build,
    dotted,
    mismatched_torchaudio,
    published_builds,
)
from besttake.models.gpus.install import how_to_install
from besttake.models.gpus.probe import Card, DriverReport, TorchReport

WITHOUT_GPUS = (
    "To run on the CPU, add --preset cpu, or --preset cpu-clone for a true clone, "
    "or --preset gpu --device cpu for the same models, slowly."
)
_FIND_THE_CARD = (
    "If there should be a card, check `nvidia-smi`, and restart the machine or give the container its GPUs."
)
_NO_BUILD = "No published build of a torch that besttake runs on has code for that card"
_ANY_DRIVER = 1_000


@dataclass(frozen=True)
class Fault:
    cause: str
    remedy: str = ""
    """What would make the cards work, if anything. It may end in a command."""

    def message(self, instead: str = "") -> str:
        """`instead` says how to do without them."""
        remedy = self.remedy and f"To use the GPU, {self.remedy}"
        return " ".join(filter(None, [f"{self.cause}.", instead, remedy]))


@dataclass(frozen=True)
class Gpu:
    device: str
    card: Card
    fault: Fault | None = None


@dataclass(frozen=True)
class Diagnosis:
    gpus: Sequence[Gpu] = ()
    driver: str = ""
    failure: Fault | None = None
    """Why it cannot even be known which cards there are."""
    absence: str = ""
    """Why a machine with NVIDIA's driver shows no card."""

    @property
    def usable(self) -> list[str]:
        return [gpu.device for gpu in self.gpus if not gpu.fault]

    @property
    def faults(self) -> list[Fault]:
        return list(dict.fromkeys(filter(None, [self.failure, *(gpu.fault for gpu in self.gpus)])))


def diagnose(build: Build, torch: TorchReport, driver: DriverReport) -> Diagnosis:
    """torch's word outranks the driver's, since only CUDA knows the cards' order and any libraries that
    let it run on an older driver."""
    if torch.cards:
        return _check_cards(replace(build, architectures=torch.architectures), torch.cards, driver)
    if not driver.is_loaded and "too old" in torch.error:
        # A container may have CUDA without the library that describes the cards.
        oldest = min(published_builds(), key=lambda each: each.cuda)
        remedy = (
            f"update the driver, or {how_to_install(oldest)}"
            if build.cuda // 10 > oldest.cuda // 10
            else "update it."
        )
        return Diagnosis(failure=Fault(f"NVIDIA's driver is too old for {build}", remedy))
    if not driver.is_loaded:
        return Diagnosis(
            absence=f"NVIDIA's driver is installed, and is not running ({driver.error}). {_FIND_THE_CARD}"
        )
    if driver.error:
        remedy = "restart the machine, and reinstall the driver if `nvidia-smi` still fails."
        return Diagnosis(failure=Fault(f"NVIDIA's driver does not work ({driver.error})", remedy))
    if not (cards := _visible(driver.cards)):
        hidden = (
            f"CUDA_VISIBLE_DEVICES={os.environ.get('CUDA_VISIBLE_DEVICES')} names no card of this machine."
        )
        lost = f"NVIDIA's driver shows no card. {_FIND_THE_CARD}"
        return Diagnosis(driver=driver.version, absence=hidden if driver.cards else lost)
    fault = _why_cuda_fails(build, torch, driver, cards)
    return Diagnosis([Gpu(f"cuda:{at}", card, fault) for at, card in enumerate(cards)], driver.version)


def torchaudio_problem(build: Build) -> str | None:
    """Replacing torch alone leaves a torchaudio that fails on every device."""
    if not (version := mismatched_torchaudio(build)):
        return None
    cause = f"torchaudio {version} cannot run with {build}."
    if build.tag not in ("cpu", *(each.tag for each in published_builds())):
        return f"{cause} Install the torchaudio for {build.tag}, from where that torch came."
    return f"{cause} To match them, {how_to_install(build)}"


def _check_cards(build: Build, cards: Sequence[Card], driver: DriverReport) -> Diagnosis:
    driver_cuda = driver.cuda or build.cuda
    is_known = build.cuda and build.architectures
    unfit = [card for card in cards if is_known and not build.runs_on_card(card.capability, driver_cuda)]
    faults = {}
    for card in unfit:
        cause = f"{build} has no code for the {_named([card])}"
        remedy = _remedy([card, *(each for each in cards if each not in unfit)], driver_cuda)
        if not remedy and (alone := _remedy([card], driver_cuda)):
            remedy = f"and give up the others, {alone}"
        faults[card] = Fault(cause if remedy else f"{cause}. {_NO_BUILD}", remedy)
    gpus = [Gpu(f"cuda:{at}", card, faults.get(card)) for at, card in enumerate(cards)]
    return Diagnosis(gpus, driver.version)


def _why_cuda_fails(build: Build, torch: TorchReport, driver: DriverReport, cards: Sequence[Card]) -> Fault:
    # Of cards that no one build serves, the newest.
    newest = max(cards, key=lambda card: card.capability)
    reinstall = not torch.can_be_imported
    remedy = _remedy(cards, driver.cuda, reinstall) or _remedy([newest], driver.cuda, reinstall)
    if not torch.can_be_imported:
        cause = f"{build} cannot be imported ({torch.error[:160]})"
    elif not build.cuda:
        cause = f"{build} cannot use the {_named(cards)}"
    elif not build.runs_on_driver(driver.cuda):
        needed = FIRST_DRIVERS.get(build.cuda // 10)
        wanted = f"driver {needed} or later" if needed else "a later driver"
        cause = f"{build} needs NVIDIA's {wanted}, and the {_named(cards)} has {driver.version}"
    else:
        return Fault(
            f"CUDA does not start on the {_named(cards)} ({torch.error.partition('. ')[0][:160]})",
            "check `nvidia-smi` and CUDA_VISIBLE_DEVICES, and restart the machine if both are right.",
        )
    return Fault(cause if remedy else f"{cause}. {_NO_BUILD}", remedy)


def _remedy(cards: Sequence[Card], driver_cuda: int, reinstall: bool = False) -> str:
    """The best build for all of them, on this driver if any will do."""
    fitting = [
        build
        for build in published_builds()
        if all(build.runs_on_card(card.capability, _ANY_DRIVER) for card in cards)
    ]
    for build in fitting:
        if build.runs_on_driver(driver_cuda):
            return how_to_install(build, reinstall)
    for build in fitting:
        update = f"update NVIDIA's driver to {FIRST_DRIVERS[build.cuda // 10]} or later"
        return f"{update}, and {how_to_install(build, reinstall)}"
    return ""


def _visible(cards: Sequence[Card]) -> list[Card]:
    """CUDA reads its variable as far as the first entry that names no card."""
    wanted = os.environ.get("CUDA_VISIBLE_DEVICES")
    if wanted is None or wanted.startswith("MIG-"):
        return list(cards)
    visible: list[Card] = []
    for entry in map(str.strip, wanted.split(",")):
        named = [
            card
            for at, card in enumerate(cards)
            if entry == str(at) or (entry.startswith("GPU-") and card.uuid.startswith(entry))
        ]
        if len(named) != 1:
            break
        visible += named
    return visible


def _named(cards: Sequence[Card]) -> str:
    names = (f"{card.name} (compute capability {dotted(card.capability)})" for card in cards)
    return " and the ".join(dict.fromkeys(names))
