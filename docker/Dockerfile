# From the project's root: docker build -f docker/Dockerfile -t locpromo .
FROM python:3.13-slim AS build
WORKDIR /source
COPY . .
RUN python -m venv /opt/locpromo \
    && /opt/locpromo/bin/pip install --no-cache-dir --constraint constraints.txt .

FROM python:3.13-slim
RUN useradd --create-home --uid 1000 locpromo \
    && install --directory --owner locpromo --group locpromo --mode 700 /data
COPY --from=build /opt/locpromo /opt/locpromo
USER 1000
# The installed code is read-only, so compiled kernels are kept with the data.
ENV PATH=/opt/locpromo/bin:$PATH PYTHONUNBUFFERED=1 \
    LOCPROMO_HOME=/data LOCPROMO_HOST=0.0.0.0 NUMBA_CACHE_DIR=/data/kernels
# pg_dump and psql for backups, and OpenMP for LightGBM, so that no container downloads them.
RUN python -c "from locpromo.runtime import programs; \
        programs.prefix_with(programs.POSTGRES); programs.prefix_with(programs.OPENMP)" \
    && rm -rf ~/.cache/locpromo/index ~/.cache/locpromo/packages
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["locpromo", "serve", "web"]
