"""Python imports this as it starts, if this folder is on its path."""

import os

from tests.support.simulated_card.cards import CARDS, VARIABLE
from tests.support.simulated_card.install import install

install(CARDS[os.environ[VARIABLE]])
