"""Checks messages against the AsyncAPI document, as its readers would."""

import json

from jsonschema import Draft7Validator

from tests.support.servers import ROOT

DOCUMENT = json.loads((ROOT / "docs/asyncapi.json").read_text())


def fits(schema, value):
    return Draft7Validator(schema | {"components": DOCUMENT["components"]}).is_valid(value)


def forms_of(address, body, headers=None):
    """The names of the messages at that address that these bytes and headers are an instance of."""
    (channel,) = (channel for channel in DOCUMENT["channels"].values() if channel["address"] == address)

    def is_instance(message):
        try:
            payload = body.decode("latin-1") if "contentType" in message else json.loads(body)
        except ValueError:
            return False
        return fits(message["payload"], payload) and fits(message.get("headers", {}), headers or {})

    return [name for name, message in channel["messages"].items() if is_instance(message)]
