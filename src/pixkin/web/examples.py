"""A curl command for each route, made from the route's own description. A test runs them all.

By default it gives the required values only, each the plainest that its type allows. Where that would fail or show
too little, end the route's docstring with a line that has an address, a JSON body or both:

    Example: /api/images?limit=5
    Example: {"like": [1], "k": 5}

In a command, $PIXKIN stands for the server's address, $TOKEN for its token and $UPLOAD for the id of an upload.
"""

import json
import re
import shlex
from typing import Any
from urllib.parse import urlencode

Schema = dict[str, Any]

_GIVEN = re.compile(r"\s*^Example: *(/\S*)? *(.*)", re.MULTILINE | re.DOTALL)


def add_examples(description: Schema) -> None:
    """Give each operation of an OpenAPI description its `x-example`, which takes the place of the docstring's line."""
    for path, operations in description["paths"].items():
        for method, operation in operations.items():
            operation["x-example"] = _command(method.upper(), path, operation, description["components"]["schemas"])
            operation["description"] = _GIVEN.sub("", operation.get("description", ""))


def _command(method: str, path: str, operation: Schema, schemas: Schema) -> str:
    given = _GIVEN.search(operation.get("description", ""))
    address, body = given.groups() if given else (None, None)
    request = operation.get("requestBody", {})
    content = request.get("content", {})
    words = ['curl -H "Authorization: Bearer $TOKEN"']
    if "application/json" in content and (body or request.get("required")):
        value = json.loads(body) if body else _plainest(content["application/json"]["schema"], schemas)
        words.append(f"--json {shlex.quote(json.dumps(value))}")
    elif request.get("required"):
        words.append("--data-binary @photo.jpg")
    if method != ("POST" if len(words) > 1 else "GET"):
        words.append(f"-X {method}")
    if (reply := next(iter(operation["responses"].get("200", {}).get("content", {})), "")) not in (
        "",
        "application/json",
    ):
        words.append(f"-o reply.{reply.partition('/')[2].replace('octet-stream', 'bin')}")
    return " ".join([*words, f'"$PIXKIN{address or _address(path, operation, schemas)}"'])


def _address(path: str, operation: Schema, schemas: Schema) -> str:
    required = [each for each in operation.get("parameters", ()) if each["required"]]
    in_path, in_query = (
        {each["name"]: _plainest(each["schema"], schemas) for each in required if each["in"] == place}
        for place in ("path", "query")
    )
    return f"{path.format(**in_path)}?{urlencode(in_query, doseq=True)}".removesuffix("?")


def _plainest(schema: Schema, schemas: Schema) -> Any:
    if "$ref" in schema:
        schema = schemas[schema["$ref"].rpartition("/")[2]]
    if listed := schema.get("examples") or schema.get("enum"):
        return listed[0]
    if "anyOf" in schema:
        return _plainest(schema["anyOf"][0], schemas)
    match schema.get("type"):
        case "object":
            return {name: _plainest(schema["properties"][name], schemas) for name in schema.get("required", ())}
        case "array":
            return [_plainest(schema["items"], schemas)] * schema.get("minItems", 1)
        case "string":
            return "cat"
        case "boolean":
            return True
        case _:
            return int(schema.get("minimum", 1))
