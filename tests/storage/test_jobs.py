import pytest

from nextact_storage import jobs, processes
from nextact_storage.jobs import LEASE_SECONDS
from nextact_storage.processes import LIVE_SECONDS, Health, Process


@pytest.fixture
def connection(database):
    with database.write() as opened:
        yield opened


def queue(connection, now=0.0, **flags):
    return jobs.enqueue(connection, "training", "default", {}, now, **flags)


def test_a_job_is_claimed_once(connection):
    job = queue(connection)
    assert jobs.claim(connection, job, 1.0).status == "running"
    assert jobs.claim(connection, job, 2.0) is None
    assert jobs.next_job(connection, 2.0) is None


def test_peoples_jobs_go_before_automatic_ones(connection):
    queue(connection, 0.0, automatic=True)
    asked = queue(connection, 1.0)
    assert jobs.next_job(connection, 2.0).id == asked.id


def test_a_lease_that_runs_out_passes_on_and_its_old_owner_can_do_nothing(connection):
    stale = jobs.claim(connection, queue(connection), 0.0)
    later = LEASE_SECONDS + 1
    fresh = jobs.claim(connection, jobs.next_job(connection, later), later)
    assert not jobs.renew(connection, stale, "saving", 1.0, later)
    jobs.succeed(connection, stale, {"version": 1}, later)
    assert jobs.read_job(connection, stale.id).status == "running"
    jobs.succeed(connection, fresh, {"version": 2}, later)
    assert jobs.read_job(connection, stale.id).result == {"version": 2}


def test_a_renewed_lease_is_kept(connection):
    job = jobs.claim(connection, queue(connection), 0.0)
    assert jobs.renew(connection, job, "reading", 0.5, LEASE_SECONDS - 1)
    assert jobs.next_job(connection, LEASE_SECONDS + 1) is None


def test_a_job_that_keeps_killing_its_process_fails(connection):
    job = queue(connection)
    while claimed := jobs.claim(connection, jobs.read_job(connection, job.id), 0.0):
        jobs.release(connection, claimed, blameless=False)
    assert "died 3 times" in jobs.read_job(connection, job.id).error


def test_a_cancelled_job_stays_cancelled(connection):
    job = jobs.claim(connection, queue(connection), 0.0)
    jobs.cancel(connection, job.id, 1.0)
    jobs.succeed(connection, job, {}, 2.0)
    assert jobs.read_job(connection, job.id).status == "cancelled"


def test_one_worker_leads_until_it_falls_silent(connection):
    def beat(name, now):
        return processes.beat(connection, Process(name, "worker", True, now, 0, Health()))

    assert [beat("a", 0), beat("b", 1), beat("a", 2)] == [True, False, True]
    assert [beat("b", 3 + LIVE_SECONDS), beat("a", 4 + LIVE_SECONDS)] == [True, False]


def test_an_attempt_that_lost_its_lease_in_an_outage_is_not_counted(connection):
    displaced = jobs.claim(connection, queue(connection), 0.0)
    taken = jobs.claim(connection, displaced, LEASE_SECONDS + 1)
    jobs.release(connection, displaced, blameless=True)
    stored = jobs.read_job(connection, taken.id)
    assert (stored.status, stored.owner, stored.attempts) == ("running", taken.owner, 1)
