import os
import subprocess
import sys
from importlib.util import find_spec

import pytest

PROGRAM = """
from besttake.models.library_logs import quieten_libraries
quieten_libraries()
from torch._native.common_utils import check_native_jit_disabled
print(check_native_jit_disabled())
"""


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("torch._native"), reason="this torch gives no product to Triton")
def test_torch_is_kept_from_compiling_kernels_for_plain_products():
    unset = {name: value for name, value in os.environ.items() if name != "TORCH_DISABLE_NATIVE_JIT"}
    assert subprocess.check_output([sys.executable, "-c", PROGRAM], env=unset, text=True) == "True\n"
