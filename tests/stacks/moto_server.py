"""Serves moto on a free loopback port, without Docker, and prints its URL.

GET /calls lists the region and service of each request since the last such GET.
"""

import gc
import json
import logging
import os
import re

from moto.core.config import default_user_config
from moto.server import DomainDispatcherApplication, create_backend_app
from werkzeug.serving import make_server

from tests.overheads import remember_what_libraries_work_out
from tests.stacks import cloudformation

gc.set_threshold(1_000_000)
remember_what_libraries_work_out()
default_user_config["lambda"]["use_docker"] = False
logging.getLogger("werkzeug").setLevel(logging.ERROR)
cloudformation.install()
moto, calls = DomainDispatcherApplication(create_backend_app), []


def application(environ, start_response):
    if environ["PATH_INFO"] == "/calls":
        start_response("200 OK", [])
        body, calls[:] = json.dumps(calls).encode(), []
        return [body]
    calls.extend(re.findall(r"/\d{8}/([\w-]+)/(\w+)/", environ.get("HTTP_AUTHORIZATION", "")))
    return moto(environ, start_response)


server = make_server("127.0.0.1", 0, application, threaded=True)
os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{server.port}"  # for its own deployments
os.environ["MOTO_EC2_LOAD_DEFAULT_AMIS"] = "false"
print(os.environ["AWS_ENDPOINT_URL"], flush=True)
server.serve_forever()
