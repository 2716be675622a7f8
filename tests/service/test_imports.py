import subprocess
import sys


def test_serving_and_the_worker_load_no_library_that_only_training_needs():
    modules = "nextact_service.api.process, nextact_service.worker.loop"
    code = f"import sys, {modules}; print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True, text=True)
    assert not {"torch", "sklearn", "scipy.stats"}.intersection(done.stdout.split())
