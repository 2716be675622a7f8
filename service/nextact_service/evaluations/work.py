from nextact_service.jobs import Work
from nextact_service.settings import Settings
from nextact_storage.database import Database
from nextact_storage.jobs import Job


def work(database: Database, job: Job, settings: Settings) -> Work:
    raise NotImplementedError
