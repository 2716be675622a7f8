"""A job neither does harm in its last step, nor fails because of an outage."""

import time
from contextlib import closing

from benchmarks.server import free_port, wait_for
from nextact_models.dialogue.training import Progress
from nextact_service.jobs import run
from nextact_service.settings import Settings
from nextact_service.worker.running import Runner
from nextact_storage import jobs
from nextact_storage.database import Database
from nextact_storage.policies import Policy, read_policies, save_policy


def claimed(database, now):
    with database.write() as connection:
        job = jobs.next_job(connection, now) or jobs.enqueue(connection, "training", "p", {}, now)
        return jobs.claim(connection, job, now)


def outcome(database, job):
    with database.read() as connection:
        return jobs.read_job(connection, job.id), "p" in read_policies(connection)


def test_a_worker_whose_lease_has_passed_on_cannot_publish(database):
    def publish(connection):
        save_policy(connection, Policy(name="p"))
        return {}

    def work():
        yield Progress("training", 0.5)
        claimed(database, time.time() + 2 * jobs.LEASE_SECONDS)
        return publish

    job = claimed(database, time.time())
    list(run(database, job, work()))
    stored, published = outcome(database, job)
    assert (stored.status, stored.attempts, published) == ("running", 2, False)


def test_a_job_that_fails_while_it_publishes_leaves_nothing_and_quotes_nothing(database):
    def publish(connection):
        save_policy(connection, Policy(name="p"))
        raise KeyError("what a user wrote")

    def work():
        yield Progress("training", 0.5)
        return publish

    job = claimed(database, time.time())
    list(run(database, job, work()))
    stored, published = outcome(database, job)
    assert (stored.status, published) == ("failed", False)
    assert stored.error == "it failed with KeyError; see the log"


def test_outages_do_not_use_up_a_jobs_attempts(tmp_path):
    down = Settings(_env_file=None, database_url=f"postgresql://127.0.0.1:{free_port()}/down")
    with closing(Database.in_folder(tmp_path)) as database:
        database.migrate()
        with database.write() as connection:
            job = jobs.enqueue(connection, "training", "p", {}, time.time())
        owners = set()

        def step():
            runner.step(time.time())
            stored, _ = outcome(database, job)
            assert stored.status != "failed"
            owners.add(stored.owner)
            return len(owners - {None}) > 3

        with closing(Runner(database, down)) as runner:
            wait_for(step)
        assert outcome(database, job)[0].attempts == 0
