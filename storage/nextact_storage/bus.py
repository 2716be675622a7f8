"""Wake-ups between processes. They carry no data, so losing one only delays its reader."""

import threading
import time
from collections.abc import Collection
from contextlib import suppress
from typing import Literal

from sqlalchemy import Connection

Topic = Literal["log", "revision", "jobs"]

POLL_SECONDS = 0.05
_SAFETY_SECONDS = 0.5
"""How often a listener looks anyway, in case a writer could not reach Redis."""
_PAUSE_SECONDS = 0.02
_CHANNEL = "nextact"


def announce(connection: Connection, topic: Topic) -> None:
    """Wakes the topic's listeners once this transaction has committed."""
    connection.info.setdefault(_CHANNEL, set()).add(topic)


def announced(connection: Connection) -> set[Topic]:
    topics: set[Topic] = connection.info.pop(_CHANNEL, set())
    return topics


class Listener:
    def __init__(self, bus: Bus, topics: Collection[Topic]) -> None:
        self._bus, self.topics = bus, topics
        self.woken = threading.Event()

    def wait(self, most: float = _SAFETY_SECONDS) -> None:
        """Returns when there may be news."""
        self.woken.wait(most if self._bus.connected else POLL_SECONDS)
        self.woken.clear()


class Bus:
    """Without Redis, nobody is woken, and listeners poll."""

    def __init__(self) -> None:
        self.connected = False

    def listen(self, *topics: Topic) -> Listener:
        return Listener(self, topics)

    def ring(self, topics: set[Topic]) -> None:
        pass

    def close(self) -> None:
        pass


class RedisBus(Bus):
    """Talks to Redis on threads of its own, so that a slow Redis delays no commit."""

    def __init__(self, url: str) -> None:
        # Imported here because most commands run without it, and it loads slowly.
        import redis
        from redis.backoff import NoBackoff
        from redis.retry import Retry

        super().__init__()
        self._redis = redis.Redis.from_url(
            url,
            socket_timeout=1,
            socket_connect_timeout=1,
            retry=Retry(NoBackoff(), 0),
            decode_responses=True,
        )
        self._error = redis.RedisError
        self._listeners: list[Listener] = []
        self._unsent: set[Topic] = set()
        self._changed = threading.Condition()
        self._closed = threading.Event()
        self._ringer = threading.Thread(target=self._publish, name="ringer", daemon=True)
        self._ringer.start()

    def listen(self, *topics: Topic) -> Listener:
        self._listeners.append(Listener(self, topics))
        if len(self._listeners) == 1:
            threading.Thread(target=self._subscribe, name="subscriber", daemon=True).start()
        return self._listeners[-1]

    def ring(self, topics: set[Topic]) -> None:
        with self._changed:
            self._unsent |= topics
            self._changed.notify()

    def close(self) -> None:
        self._closed.set()
        self.ring(set())
        self._ringer.join(0.5)

    def _publish(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._unsent or self._closed.is_set())
                topics, self._unsent = self._unsent, set()
            if not topics:
                return self._redis.close()
            with suppress(self._error):
                self._redis.publish(_CHANNEL, " ".join(topics))
            self._closed.wait(_PAUSE_SECONDS)  # A burst of commits shares one message.

    def _subscribe(self) -> None:
        while not self._closed.is_set():
            with suppress(self._error, OSError, ValueError):
                self._hear()
            self.connected = False
            self._closed.wait(1.0)

    def _hear(self) -> None:
        """Returns when Redis has stopped answering."""
        with self._redis.pubsub() as subscription:
            subscription.subscribe(_CHANNEL)
            heard_at = time.monotonic()
            while not self._closed.is_set() and time.monotonic() - heard_at < 3.0:
                message = subscription.get_message(timeout=1.0)
                if message is None:
                    subscription.ping()
                    continue
                self.connected, heard_at = True, time.monotonic()
                topics = message["data"].split() if message["type"] == "message" else ()
                for listener in self._listeners:
                    if any(topic in listener.topics for topic in topics):
                        listener.woken.set()
