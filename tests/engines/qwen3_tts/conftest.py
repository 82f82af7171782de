import pytest

from tests.support.qwen3 import write_qwen3


@pytest.fixture(scope="session")
def tiny_qwen3(tmp_path_factory):
    return write_qwen3(tmp_path_factory.mktemp("qwen3"))
