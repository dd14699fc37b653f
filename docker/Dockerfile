# Two images: `--target train`, and the default `serve`, which has no torch.
ARG BASE=python:3.14-slim

FROM ${BASE} AS build
ENV PIP_NO_CACHE_DIR=1 UV_NO_CACHE=1
RUN python -m venv /opt/genet

FROM build AS build-train
COPY constraints.txt /source/
COPY scripts/install-torch /source/scripts/
RUN /source/scripts/install-torch /opt/genet/bin/python
COPY . /source
RUN /opt/genet/bin/pip install --constraint /source/constraints.txt "/source[demo,s3,sql]"

FROM build AS build-serve
COPY . /source
RUN /opt/genet/bin/pip install --constraint /source/constraints.txt "/source[s3]"

FROM ${BASE} AS runtime
RUN groupadd --gid 10001 genet \
    && useradd --uid 10001 --gid genet --home-dir /cache --no-create-home genet \
    && install --directory --owner genet --group genet /models /cache /keys
ENV PATH=/opt/genet/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    GENET_MODELS=/models \
    XDG_CACHE_HOME=/cache \
    NUMBA_CACHE_DIR=/cache/numba
USER 10001:10001

FROM runtime AS train
COPY --from=build-train /opt/genet /opt/genet
COPY docker/train /usr/local/bin/train
CMD ["train"]

FROM runtime AS serve
COPY --from=build-serve /opt/genet /opt/genet
ENV GENET_HOST=0.0.0.0
EXPOSE 8000
# The first start compiles the scoring code; later ones find it in /cache.
HEALTHCHECK --interval=10s --start-period=5m CMD ["python", "-c", \
    "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/health/ready', timeout=3)"]
CMD ["genet", "serve"]
