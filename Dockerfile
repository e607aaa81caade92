FROM python:3.11-slim

WORKDIR /src
COPY pyproject.toml requirements.txt README.md ./
COPY service service
COPY workers workers
COPY migrations migrations
RUN pip install --no-cache-dir --constraint requirements.txt . && useradd --create-home lotfit

USER lotfit
WORKDIR /home/lotfit
ENV NUMBA_CACHE_DIR=/home/lotfit/numba
CMD ["lotfit", "worker"]
