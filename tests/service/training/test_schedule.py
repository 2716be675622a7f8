import time
from itertools import pairwise

import pytest
from msgspec.structs import replace

from nextact_service.training import schedule
from nextact_storage.jobs import unfinished_jobs
from nextact_storage.log.head import read_head
from nextact_storage.policies import DEFAULT, Policy, read_policies

NOW = time.time()


@pytest.fixture
def connection(database):
    with database.write() as opened:
        yield opened


def test_retraining_comes_soon_and_then_at_growing_intervals(connection):
    policy, head, moments = Policy(name=DEFAULT, trained_at=NOW), read_head(connection), []
    for head.signals in range(20_000):
        if schedule.is_due(policy, head, NOW):
            moments.append(head.signals)
            policy.trained_signals = head.signals
    gaps = [later - earlier for earlier, later in pairwise(moments)]
    assert moments[0] == 50
    assert gaps == sorted(gaps)
    assert gaps[-1] > 1000
    assert not schedule.is_due(replace(policy, retrain=False, trained_signals=0), head, NOW)


def test_a_training_waits_for_an_import_to_end_and_is_queued_once(connection):
    head = replace(read_head(connection), signals=1000, written_at=NOW, imported_at=NOW)
    assert schedule.ready(connection, head, NOW) == []
    [policy] = schedule.ready(connection, head, NOW + 5)
    schedule.retrain(connection, policy, NOW + 5)
    assert [job.automatic for job in unfinished_jobs(connection)] == [True]
    assert schedule.is_due(read_policies(connection)[DEFAULT], head, NOW + 5)
    assert schedule.ready(connection, head, NOW + 5) == []
