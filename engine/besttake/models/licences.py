"""The licences of models' weights, as their makers state them. None of it is legal advice."""

from dataclasses import dataclass
from typing import Literal

Use = Literal["commercial", "non-commercial", "unknown"]


@dataclass(frozen=True)
class Licence:
    name: str
    use: Use

    def __str__(self) -> str:
        return f"{self.name}, non-commercial" if self.use == "non-commercial" else self.name


APACHE_2 = Licence("Apache-2.0", "commercial")
CC_BY_4 = Licence("CC-BY-4.0", "commercial")
MIT = Licence("MIT", "commercial")
UNKNOWN = Licence("unknown", "unknown")
CLEARED = Licence("cleared by the job", "commercial")
