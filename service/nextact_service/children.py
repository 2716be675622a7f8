"""What every process that nextact starts does first."""

import gc
import multiprocessing
import os
import threading

from nextact_service import logging_


def use_one_thread() -> None:
    """Must run before torch and numpy load. Their thread pools make processes stall each other."""
    for name in ("OMP", "OPENBLAS", "MKL", "RAYON"):
        os.environ.setdefault(f"{name}_NUM_THREADS", "1")
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")


def collect_rarely() -> None:
    """For after the imports: a collection over all that they leave behind would be a stall."""
    gc.freeze()
    gc.set_threshold(20_000)


def settle_in() -> None:
    """Sets up logging, and makes this process go when its parent does, even by `kill -9`."""
    logging_.configure()
    parent = multiprocessing.parent_process()
    if parent is None:
        return

    def follow() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=follow, name="orphan-watch", daemon=True).start()
