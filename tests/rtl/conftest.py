import pytest

from cosim import PowerTrace
from tests.support.checkpoints import new_chip


@pytest.fixture(scope="session")
def _checkpoint_chip():
    with new_chip() as node:
        yield node


@pytest.fixture
def checkpoint_chip(_checkpoint_chip):
    """Apart from `standard`, because tests leave it without power."""
    _checkpoint_chip.set_gpio(0)
    _checkpoint_chip.follow(PowerTrace(()))
    return _checkpoint_chip
