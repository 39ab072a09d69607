"""Runs `speech serve` on the stored bundle, and describes its HTTP routes from the OpenAPI document that it serves."""

import json
import subprocess
import sys
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import mlx_engines
from tests.contract.released import stored

_TYPES = {"string": "str", "integer": "int", "number": "float", "boolean": "bool"}


@contextmanager
def serving():
    """Yields the server's host and port, as one string."""
    program = [sys.executable, "-c", "from mlx_engines.cli.main import main; main()"]
    command = [*program, "serve", "--model", stored.BUNDLE, "--port", "0", "--whisper", "none"]
    tree = Path(mlx_engines.__file__).parents[1]  # so that the child imports the tree that this process did
    with subprocess.Popen(command, cwd=tree, stderr=subprocess.PIPE, text=True) as process:
        try:
            said = []
            for line in process.stderr:
                said.append(line)
                if "Listening" in line:
                    break
            assert said and "Listening" in said[-1], "".join(said)
            yield urlsplit(said[-1].split()[-1]).netloc
        finally:
            process.terminate()


def describe(address):
    connection = HTTPConnection(address, timeout=60)
    connection.request("GET", "/openapi.json")
    document = json.load(connection.getresponse())
    connection.close()
    schemas = document["components"]["schemas"]
    surface = {"routes": {}, "request fields": {}}
    for path, methods in document["paths"].items():
        for method, operation in methods.items():
            route = f"{method.upper()} {path}"
            surface["routes"][route] = {}
            fields = {
                f"{own['in']} {own['name']}": describe_field(own["schema"], schemas) | {"required": own["required"]}
                for own in operation.get("parameters", ())
            }
            for body in operation.get("requestBody", {}).get("content", {}).items():
                fields |= {
                    f"{body[0]} {name}": own for name, own in describe_fields(body[1]["schema"], schemas).items()
                }
            surface["request fields"] |= {f"{route} > {name}": field for name, field in fields.items()}
    return surface


def describe_fields(schema, schemas):
    schema = _resolved(schema, schemas)
    return {
        name: describe_field(field, schemas) | {"required": name in schema.get("required", ())}
        for name, field in schema["properties"].items()
    }


def describe_field(schema, schemas):
    forms = [_resolved(form, schemas) for form in schema.get("anyOf", [schema])]
    entry = {"types": [_TYPES.get(form["type"], form["type"]) for form in forms], "default": schema.get("default")}
    for form in forms:
        for theirs, ours in (("enum", "choices"), ("minimum", "low"), ("maximum", "high"), ("maxLength", "high")):
            if theirs in form:
                entry[ours] = form[theirs]
    return entry


def _resolved(schema, schemas):
    return schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
