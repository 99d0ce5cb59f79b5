"""Compiles `kernels.c` for this processor, and calls it."""

import ctypes
import functools
import subprocess
import tempfile
from pathlib import Path

import numpy as np

_COMPILE = "gcc -Ofast -march=native -fPIC -c"


def call(kernel: str, *arguments: np.ndarray | float) -> None:
    def for_c(value: np.ndarray | float) -> object:
        if isinstance(value, np.ndarray):
            return ctypes.c_void_p(value.ctypes.data)
        return ctypes.c_float(value) if isinstance(value, float) else value

    getattr(_kernels(), kernel)(*map(for_c, arguments))


@functools.cache
def _kernels() -> ctypes.CDLL:
    with tempfile.TemporaryDirectory() as folder:
        compiled, library = Path(folder, "kernels.o"), Path(folder, "kernels.so")
        subprocess.run([*_COMPILE.split(), Path(__file__).with_name("kernels.c"), "-o", compiled], check=True)
        # Linked with -Ofast, the library would turn off subnormal floats for the whole process that loads it.
        subprocess.run(["gcc", "-shared", compiled, "-o", library, "-lmvec", "-lm"], check=True)
        return ctypes.CDLL(str(library))
