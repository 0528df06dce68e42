# Build from the repository's root: docker build -f docker/Dockerfile -t flocktrack .
FROM python:3.11-slim AS build
WORKDIR /src
COPY . .
RUN python -m venv /opt/flocktrack \
    && /opt/flocktrack/bin/pip install --no-cache-dir --disable-pip-version-check -c requirements.lock ".[redis]"

FROM python:3.11-slim
RUN useradd --uid 10001 --create-home flocktrack && install -d -o flocktrack /data
COPY --from=build /opt/flocktrack /opt/flocktrack
USER 10001
ENV PATH=/opt/flocktrack/bin:$PATH \
    HOME=/home/flocktrack \
    ORT_DISABLE_TELEMETRY=1 \
    FLOCKTRACK_HOST=0.0.0.0 \
    FLOCKTRACK_STORE=sqlite:////data/sessions.db
RUN flocktrack models install || echo "No weights were installed, so auto will be classic."
# These kernels hold on the builder's type of CPU. On another, the container compiles its own before it listens.
RUN python -c "import flocktrack; flocktrack.warm_up()"
VOLUME /data
EXPOSE 8000
HEALTHCHECK --interval=10s --timeout=6s --start-period=10m \
    CMD ["python", "-c", "import http.client as h, os; c = h.HTTPConnection('127.0.0.1', int(os.getenv('FLOCKTRACK_PORT') or 8000)); c.request('GET', '/readyz'); exit(c.getresponse().status != 200)"]
CMD ["flocktrack", "serve"]
