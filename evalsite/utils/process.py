"""Start-up settings for evalsite's own short-lived processes. The Python API never applies them to its caller."""

import gc
import os


def configure_short_lived_process() -> None:
    """Disable garbage collection and BLAS threads, and make the allocator release freed memory sooner."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("MIMALLOC_PURGE_DELAY", "100")  # ms; Arrow's allocator retains freed memory longer by default
    gc.disable()
