"""Serves moto, mended, on a free port of loopback. Prints the port, and ends with its input."""

import json
import logging
import os
import sys
import threading
from collections.abc import Callable, Iterable
from typing import Any

from moto.moto_server.werkzeug_app import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server
from werkzeug.wrappers import Request, Response

import balancers
import buckets
import cloudformation
import groups
import images
import instances
import lacking
import state

moto = DomainDispatcherApplication(create_backend_app)
# moto's models are not safe for threads.
lock = threading.Lock()


def answer(request: Request) -> Response:
    service = request.headers.get("X-Bed-Service")
    if service == "cloudformation":
        return cloudformation.serve(request)
    with lock:
        if service is None:
            groups.settle_all()  # A hook's time may have run out.
            return Response(json.dumps(state.describe()))
        if service == "ssm" and (public := images.serve(request)):
            return public
        if own := lacking.serve(service, request):
            return own
        response = Response.from_app(moto, request.environ, buffered=True)
        if service in ("ec2", "autoscaling"):
            groups.settle_all()
        return response


def application(environ: dict[str, Any], start_response: Callable[..., Any]) -> Iterable[bytes]:
    return answer(Request(environ))(environ, start_response)


logging.getLogger("werkzeug").setLevel(logging.WARNING)
instances.mend()
groups.mend()
balancers.mend()
buckets.mend()
server = make_server("127.0.0.1", 0, application, threaded=True)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(server.port, flush=True)
sys.stdin.read()
os._exit(0)
