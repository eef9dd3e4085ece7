# Untested: the project's machines have no container engine.
FROM python:3.11-slim
COPY requirements/server.txt /source/
RUN pip install --no-cache-dir --no-deps --requirement /source/server.txt
COPY . /source
RUN pip install --no-cache-dir --no-deps /source \
    && useradd --system workup \
    && install --directory --owner workup --mode 700 /data
USER workup
ENV WORKUP_HOME=/data WORKUP_HOST=0.0.0.0
VOLUME /data
EXPOSE 8000
HEALTHCHECK CMD ["python", "-c", "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/healthz')"]
ENTRYPOINT ["workup"]
CMD ["up"]
