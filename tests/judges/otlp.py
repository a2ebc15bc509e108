"""OpenTelemetry's own bindings, as a command.

decode FILE   prints a request as JSON, with every field there and bytes in hex
answers       prints, in hex, the bodies that a receiver may answer with
"""

import json
import pathlib
import sys

from google.protobuf.message import Message
from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2 as service


def plain(value):
    if isinstance(value, Message):
        return {field.json_name: plain(getattr(value, field.name))
                for field in value.DESCRIPTOR.fields
                if not field.containing_oneof or value.HasField(field.name)}
    if isinstance(value, bytes):
        return value.hex()
    return value if isinstance(value, (str, int, float)) else [plain(item) for item in value]


def decode(path):
    request = service.ExportProfilesServiceRequest.FromString(pathlib.Path(path).read_bytes())
    size = request.ByteSize()
    request.DiscardUnknownFields()
    assert request.ByteSize() == size, "the request has fields that OTLP does not"
    return plain(request)


def answers():
    def answer(**partial):
        response = service.ExportProfilesServiceResponse(partial_success=partial)
        return response.SerializeToString().hex()

    return {"rejection": answer(rejected_profiles=1, error_message="too many stacks"),
            "warning": answer(error_message="this version is going away"),
            "empty": answer(rejected_profiles=0)}


print(json.dumps({"decode": decode, "answers": answers}[sys.argv[1]](*sys.argv[2:])))
