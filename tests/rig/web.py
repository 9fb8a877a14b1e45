"""A client of `watch --serve`."""

import http.client
import json
import re
from contextlib import closing
from urllib.parse import urlencode

from prometheus_client.parser import text_string_to_metric_families

NAME = '<img src=x onerror="document.title=1"> Tür/1 & #2'
TOKEN = "a-long-enough-token"


def served(command):
    return Site(int(command.until(lambda: re.search(r"serving http://127\.0\.0\.1:(\d+)/", command.stderr))[1]))


class Site:
    def __init__(self, port):
        self.port, self.url, self.headers = port, f"http://127.0.0.1:{port}/", {}

    def get(self, path, headers=None, **query):
        """The response, with its `body` read."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=20)) as connection:
            target = f"/{path}?{urlencode(query)}" if query else f"/{path}"
            connection.request("GET", target, headers=self.headers if headers is None else headers)
            with connection.getresponse() as response:
                response.body = response.read()
        return response

    def json(self, path, **query):
        response = self.get(path, **query)
        assert response.status == 200, response.body
        return json.loads(response.body)

    def visits(self, **query):
        return self.json("api/visits", **query)["visits"]

    def metric(self, name, label="source"):
        families = text_string_to_metric_families(self.get("metrics").body.decode())
        return {
            each.labels.get(label): each.value for family in families for each in family.samples if each.name == name
        }
