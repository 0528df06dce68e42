# Put flocktrack's wheel beside this file before deploying: see docs/adapters.md.
metadata:
  name: flocktrack
  namespace: cvat
  annotations:
    name: flocktrack
    type: tracker
    spec: ""
    supported_shape_types: rectangle

spec:
  description: Follows a box through a video on the CPU
  runtime: python:3.11
  handler: main:handler
  eventTimeout: 60s
  # The kernels are compiled again if the function starts on another CPU than the one that built it.
  readinessTimeoutSeconds: 600
  env:
    - name: FLOCKTRACK_TRACKER
      value: auto

  build:
    image: cvat.flocktrack
    baseImage: python:3.11-slim
    directives:
      postCopy:
        - kind: ENV
          value: FLOCKTRACK_MODELS=/opt/flocktrack/models NUMBA_CACHE_DIR=/opt/flocktrack/kernels
        - kind: RUN
          value: >-
            python -m zipfile --extract /opt/nuclio/flocktrack-*.whl /opt/flocktrack/wheel &&
            pip install --no-cache-dir --disable-pip-version-check /opt/nuclio/flocktrack-*.whl
            --constraint /opt/flocktrack/wheel/*.dist-info/extra_metadata/requirements.lock &&
            rm -r /opt/flocktrack/wheel
        # From beside this file if they are there. Without weights the build fails, rather than serve a lesser tracker.
        - kind: RUN
          value: flocktrack models install --from /opt/nuclio 2>/dev/null || flocktrack models install
        - kind: RUN
          value: python -c "import flocktrack; flocktrack.warm_up()"

  triggers:
    http:
      kind: http
      numWorkers: 2
      workerAvailabilityTimeoutMilliseconds: 10000
      attributes:
        maxRequestBodySize: 134217728

  platform:
    attributes:
      restartPolicy:
        name: always
        maximumRetryCount: 3
      mountMode: volume
