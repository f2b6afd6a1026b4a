# Three images. From the checkout's root:
#   docker build -f deploy/Dockerfile --target gateway -t pillion-gateway:0.2.0 .
# and likewise for the targets cpu and cuda.

FROM python:3.11-slim-bookworm AS base

FROM base AS gateway-build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/root/.cache/pip deploy/install /opt/pillion

FROM gateway-build AS cpu-build
RUN --mount=type=cache,target=/root/.cache/pip deploy/install /opt/pillion cpu

# PyTorch's wheels bring the CUDA libraries, and the container runtime brings the driver.
FROM gateway-build AS cuda-build
ARG CUDA=cu130
RUN --mount=type=cache,target=/root/.cache/pip deploy/install /opt/pillion "$CUDA"

FROM base AS runtime
RUN groupadd --gid 10001 pillion \
    && useradd --uid 10001 --gid 10001 --no-log-init --create-home pillion \
    && install -d -o pillion -g pillion -m 700 /var/lib/pillion
ENV PATH=/opt/pillion/bin:$PATH
WORKDIR /var/lib/pillion
EXPOSE 11112 8112
ENTRYPOINT ["pillion"]
CMD ["serve"]

FROM runtime AS gateway
COPY --from=gateway-build /opt/pillion /opt/pillion
USER 10001:10001

FROM runtime AS cuda
# Triton compiles a launcher for each GPU kernel when it is first used.
RUN apt-get update \
    && apt-get install -y --no-install-recommends "gcc=4:12.*" "libc6-dev=2.36-*" \
    && rm -rf /var/lib/apt/lists/*
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility
COPY --from=cuda-build /opt/pillion /opt/pillion
USER 10001:10001

FROM runtime AS cpu
COPY --from=cpu-build /opt/pillion /opt/pillion
USER 10001:10001
