"""S3 and a web server on loopback, which record their requests and can refuse some."""

import io
import logging
import os
import re
import threading
from contextlib import contextmanager
from urllib.parse import unquote

import boto3
import polars as pl
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

SECRET = "dummy-secret-for-tests"


class Recorder:
    """Stands before a WSGI application. `refuse` gives a status for a request's line, or None."""

    def __init__(self, application):
        self.application, self.refuse = application, lambda line: None
        self.requests, self.signers = [], set()

    def __call__(self, environ, respond):
        line = f"{environ['REQUEST_METHOD']} {unquote(environ['RAW_URI'])}"
        self.requests.append(line)
        signer = re.findall(r"Credential=([^/]+)", environ.get("HTTP_AUTHORIZATION", ""))
        self.signers.add((*signer, environ.get("HTTP_X_AMZ_SECURITY_TOKEN")))
        if status := self.refuse(line):
            code = "AccessDenied" if status == 403 else "SlowDown"
            respond(f"{status} {code}", [("Content-Type", "application/xml")])
            return [f"<Error><Code>{code}</Code></Error>".encode()]
        return self.application(environ, respond)


@contextmanager
def serving(application):
    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    recorder = Recorder(application)
    server = make_server("127.0.0.1", 0, recorder, threaded=True)
    recorder.url = f"http://127.0.0.1:{server.port}"
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield recorder
    finally:
        server.shutdown()


def serving_s3():
    return serving(DomainDispatcherApplication(create_backend_app))


def point_at(server, patch, home):
    """Make this server the only one that any client knows of. Returns a client of it."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        patch.delenv(name)
    for name, value in {
        "AWS_ENDPOINT_URL": server.url,
        "AWS_ACCESS_KEY_ID": "dummy-key",
        "AWS_SECRET_ACCESS_KEY": SECRET,
        "AWS_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "HOME": str(home),
        "NO_PROXY": "127.0.0.1",
        "no_proxy": "127.0.0.1",
    }.items():
        patch.setenv(name, value)
    return boto3.Session(region_name="us-east-1").client("s3", endpoint_url=server.url)


def as_bytes(content):
    if isinstance(content, bytes):
        return content
    buffer = io.BytesIO()
    pl.DataFrame(content).write_parquet(buffer)
    return buffer.getvalue()
