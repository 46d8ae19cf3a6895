# The evaluator builds this file as it stands, so the defaults give the whole submission.
ARG BASE_IMAGE=debian:12-slim
ARG MICROMAMBA_IMAGE=mambaorg/micromamba:2.3.3

FROM ${MICROMAMBA_IMAGE} AS micromamba

FROM ${BASE_IMAGE} AS environment
COPY --from=micromamba /bin/micromamba /usr/local/bin/
COPY apt.txt /tmp/
RUN apt-get update \
    && DEBIAN_FRONTEND=noninteractive xargs -a /tmp/apt.txt apt-get install -y --no-install-recommends \
    && rm -rf /var/lib/apt/lists/* /tmp/apt.txt \
    && useradd --uid 1001 --create-home aicrowd \
    && install -d -o aicrowd -g aicrowd /opt/minerl \
    && install -d -m 1777 /tmp/.X11-unix
USER 1001
WORKDIR /home/aicrowd
# READTHEDOCS is minerl's own switch for not running Gradle when it is installed.
ENV PATH=/opt/minerl/env/bin:${PATH} LANG=C.UTF-8 PYTHONUNBUFFERED=1 PIP_NO_CACHE_DIR=1 READTHEDOCS=1
# The install is editable, so empty files can stand in for the code, and editing it keeps this layer.
COPY --chown=1001:1001 environment.yml constraints.txt pyproject.toml ./
RUN mkdir config minerl_agent \
    && touch README.md minerl_agent/__init__.py \
    && micromamba create --yes --root-prefix /tmp/mamba --prefix /opt/minerl/env --file environment.yml \
    && rm -rf /tmp/mamba .cache

FROM environment AS submission
# 0 leaves the game out. The image then runs only the embedded world.
ARG BUILD_MINECRAFT=1
COPY --chown=1001:1001 utility/build_minecraft.sh utility/common.sh utility/
RUN if [ "${BUILD_MINECRAFT}" != 0 ]; then utility/build_minecraft.sh; fi
# CUDA takes gigabytes, so it comes only with CUDA=1, or when aicrowd.json asks for a GPU.
ARG CUDA=0
COPY --chown=1001:1001 aicrowd.json ./
RUN if [ "${CUDA}" = 1 ] || grep -Eq '"gpu" *: *true' aicrowd.json; then \
        pip install --no-cache-dir --constraint constraints.txt --editable '.[gpu]'; \
    fi
COPY --chown=1001:1001 . .
# The Docker scripts run the image under the host's uid, which must be able to read it.
RUN mkdir -p data logs shared train && chmod -R a+rX .
CMD ["python", "run.py"]
