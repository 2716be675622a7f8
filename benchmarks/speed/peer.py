"""The peer and the limit, as servers: `python -m benchmarks.speed.peer PORT [DATABASE_URL]`.

The peer is Vowpal Wabbit behind FastAPI. It commits each decision through SQLAlchemy, as durably
as nextact does. Its handler runs on the event loop or in threads, and the faster one is reported.
"""

import json
import random
import sys
import threading
import uuid

import sqlalchemy as sa
import uvicorn
import vowpalwabbit
from fastapi import FastAPI
from pydantic import BaseModel

_PLAIN = str.maketrans(":|\n", "   ")


class Message(BaseModel):
    role: str
    content: str


class Request(BaseModel):
    dialogue_id: str
    messages: list[Message]
    candidates: list[str]


class Answer(BaseModel):
    decision_id: str
    index: int
    probabilities: list[float]


def create_app(url: str) -> FastAPI:
    engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"), pool_size=40)
    if engine.dialect.name == "sqlite":

        @sa.event.listens_for(engine, "connect")
        def make_durable(connection, _):
            connection.execute("PRAGMA journal_mode=WAL")
            connection.execute("PRAGMA synchronous=FULL")

    decisions = sa.Table(
        "decisions",
        sa.MetaData(),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("dialogue_id", sa.Text),
        sa.Column("request", sa.Text),
        sa.Column("chosen", sa.Integer),
        sa.Column("probabilities", sa.Text),
    )
    decisions.create(engine, checkfirst=True)
    model = vowpalwabbit.Workspace("--cb_explore_adf -q ua --quiet")
    lock = threading.Lock()
    app = FastAPI()

    def decide(request: Request) -> Answer:
        said = " ".join(message.content for message in request.messages).translate(_PLAIN)
        lines = [f"shared |u {said}", *(f"|a {t.translate(_PLAIN)}" for t in request.candidates)]
        with lock:
            probabilities = model.predict(lines)
        [index] = random.choices(range(len(probabilities)), probabilities)
        decision_id = uuid.uuid4().hex
        row = {
            "id": decision_id,
            "dialogue_id": request.dialogue_id,
            "request": request.model_dump_json(),
            "chosen": index,
            "probabilities": json.dumps(probabilities),
        }
        with engine.begin() as connection:
            connection.execute(decisions.insert(), row)
        return Answer(decision_id=decision_id, index=index, probabilities=probabilities)

    app.post("/threads")(decide)

    @app.post("/loop")
    async def on_the_loop(request: Request) -> Answer:
        return decide(request)

    @app.post("/limit")
    async def constant(request: Request) -> Answer:
        return Answer(decision_id="", index=0, probabilities=[1.0])

    return app


if __name__ == "__main__":
    uvicorn.run(create_app(sys.argv[2]), port=int(sys.argv[1]), log_level="error", access_log=False)
