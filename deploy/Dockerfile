# From the project's root: docker build -f deploy/Dockerfile -t geosim:0.1.0 .
FROM python:3.12-slim-bookworm AS build
RUN pip install --no-cache-dir uv==0.14.0
ENV UV_PROJECT_ENVIRONMENT=/opt/geosim UV_COMPILE_BYTECODE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /source
COPY pyproject.toml uv.lock ./
RUN uv sync --frozen --no-cache --no-dev --no-install-project
COPY README.md LICENSE ./
COPY geosim geosim
COPY scoring scoring
COPY streams streams
RUN uv sync --frozen --no-cache --no-dev --no-editable

FROM python:3.12-slim-bookworm
RUN useradd --no-log-init --uid 10001 --user-group geosim && install -d -o geosim -g geosim /data
COPY --from=build /opt/geosim /opt/geosim
# On this address geosim does not start without a token.
ENV PATH=/opt/geosim/bin:$PATH GEOSIM_DATA=/data/geosim GEOSIM_WEB_HOST=0.0.0.0 GEOSIM_LOG_FORMAT=json
ENV NUMBA_CACHE_DIR=/data/compiled
USER 10001:10001
VOLUME /data
EXPOSE 6066
HEALTHCHECK --start-period=60s \
  CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:6066/healthz')"]
ENTRYPOINT ["geosim"]
CMD ["worker"]
