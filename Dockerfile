FROM python:3.14-slim AS build
ENV PIP_NO_CACHE_DIR=1 PIP_DISABLE_PIP_VERSION_CHECK=1
RUN python -m venv /venv
WORKDIR /source
COPY requirements.lock ./
# PyPI's torch brings several gigabytes of CUDA. Its own dependencies come from PyPI in the next step.
RUN /venv/bin/pip install --constraint requirements.lock --no-deps \
    --index-url https://download.pytorch.org/whl/cpu torch
COPY pyproject.toml README.md LICENSE ./
COPY models models
COPY storage storage
COPY service service
# `--build-arg EXTRAS=[transformer]` adds what NEXTACT_ENCODER needs.
ARG EXTRAS=""
RUN /venv/bin/pip install --constraint requirements.lock ".${EXTRAS}"

FROM python:3.14-slim
RUN useradd --uid 10001 --create-home --home-dir /data nextact
COPY --from=build /venv /venv
# Listening beyond loopback needs a key, so without NEXTACT_ADMIN_KEY the container refuses to start.
ENV PATH=/venv/bin:$PATH NEXTACT_HOST=0.0.0.0 NEXTACT_DATA_DIR=/data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=5s --start-period=120s CMD ["python", "-c", "import os, urllib.request as r; r.urlopen('http://127.0.0.1:%s/readyz' % os.getenv('NEXTACT_PORT', 8000))"]
ENTRYPOINT ["nextact"]
CMD ["serve"]
