FROM python:3.11-slim

ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1 MRGL_DATA_DIR=/data MRGL_API_KEY_FILE=/data/api-key
WORKDIR /source

# Plots take the letters that matplotlib's own font lacks, such as Chinese or Thai, from these.
RUN apt-get update && apt-get install --yes --no-install-recommends fonts-noto-core fonts-wqy-microhei \
    && rm -rf /var/lib/apt/lists/*

# Dependencies change less often than the source, so they get a layer of their own.
COPY requirements.lock ./
RUN pip install --requirement requirements.lock
COPY pyproject.toml README.md ./
COPY mrgl mrgl
COPY app app
COPY worker worker
RUN pip install --no-deps .

RUN useradd --uid 10001 --create-home mrgl && install --directory --owner mrgl --mode 700 /data
USER 10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
CMD ["mrgl", "serve", "--host", "0.0.0.0"]
