import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("modules", "unwanted"),
    [
        ("cli.main", {"numpy", "fastapi"}),
        ("api.process worker.loop", {"torch", "sklearn", "scipy.stats"}),
    ],
)
def test_slow_libraries_load_only_where_they_are_needed(modules, unwanted):
    names = ", ".join(f"nextact_service.{name}" for name in modules.split())
    command = [sys.executable, "-c", f"import sys, {names}; print(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, check=True, text=True).stdout.split()
    assert not unwanted.intersection(loaded)
