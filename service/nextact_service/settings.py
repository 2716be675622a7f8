"""Settings, from flags, `NEXTACT_*` variables and `.env`, in that order."""

from pathlib import Path
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

from nextact_storage.bus import Bus, RedisBus
from nextact_storage.database import Database


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="NEXTACT_",
        env_file=".env",
        env_ignore_empty=True,
        extra="ignore",
        hide_input_in_errors=True,
        allow_inf_nan=False,
    )

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    workers: int = Field(1, ge=1)
    data_dir: Path = Path(".nextact")
    database_url: SecretStr | None = None
    redis_url: SecretStr | None = None
    api_key: SecretStr | None = None
    admin_key: SecretStr | None = None
    deadline_ms: float = Field(250, ge=0)
    idle_minutes: float = Field(30, gt=0)
    outcome_window_hours: float = Field(0, ge=0)
    retention_days: float | None = Field(None, gt=0)
    encoder: str | None = None

    @field_validator("database_url")
    @classmethod
    def _is_postgres(cls, url: SecretStr | None) -> SecretStr | None:
        schemes = ("postgresql://", "postgres://", "postgresql+psycopg://")
        if url and not url.get_secret_value().startswith(schemes):
            raise ValueError("must start with postgresql://; leave it unset to use SQLite")
        return url

    @field_validator("redis_url")
    @classmethod
    def _is_redis(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not url.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
            raise ValueError("must start with redis://, rediss:// or unix://")
        return url

    @field_validator("database_url", "redis_url")
    @classmethod
    def _is_well_formed(cls, url: SecretStr | None) -> SecretStr | None:
        """Else a driver would take part of the password for a host or a port, and print it."""
        try:
            parts = urlsplit(url.get_secret_value() if url else "")
            sound = parts.port != 0 and parts.netloc.count("@") < 2 and "@" not in parts.path
        except ValueError:
            sound = False
        if not sound:
            raise ValueError("is not scheme://user:password@host:port/name; %-encode the password")
        return url

    @field_validator("api_key", "admin_key")
    @classmethod
    def _is_sendable(cls, key: SecretStr | None) -> SecretStr | None:
        """A key read from a file often ends in a line break, which no header can carry."""
        if key and not key.get_secret_value().strip():
            raise ValueError("is blank")
        return key and SecretStr(key.get_secret_value().strip())

    @field_validator("encoder")
    @classmethod
    def _is_found_from_anywhere(cls, encoder: str | None) -> str | None:
        """Policies store it, and other processes read it in other working folders."""
        return str(Path(encoder).resolve()) if encoder and Path(encoder).is_dir() else encoder

    @property
    def has_key(self) -> bool:
        return bool(self.api_key or self.admin_key)

    def connect(self) -> Database:
        """The database, which is not touched until it is used."""
        bus = RedisBus(self.redis_url.get_secret_value()) if self.redis_url else Bus()
        if self.database_url:
            return Database(self.database_url.get_secret_value(), bus)
        return Database.in_folder(self.data_dir, bus)
