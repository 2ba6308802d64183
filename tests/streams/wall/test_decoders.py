"""The decoders under docs/examples, run as an operator would name them."""

import io
import sys
from pathlib import Path

import fastavro
import pytest
from google.protobuf import descriptor_pb2, message_factory, text_format

from geosim.streams.runtime.errors import GeosimError
from geosim.streams.wall.options import wall_settings

EXAMPLES = Path(__file__).parents[3] / "docs" / "examples"
PROTO = """
name: "openrtb.proto" package: "com.google.openrtb"
message_type { name: "BidRequest" extension_range { start: 100 end: 10000 }
  field { name: "id" number: 1 type: TYPE_STRING }
  field { name: "device" number: 5 type_name: "Device" }
  field { name: "user" number: 6 type_name: "User" }
  field { name: "regs" number: 14 type_name: "Regs" } }
message_type { name: "Device"
  field { name: "ip" number: 3 type: TYPE_STRING }
  field { name: "ifa" number: 20 type: TYPE_STRING }
  field { name: "lmt" number: 23 type: TYPE_BOOL } }
message_type { name: "User" }
message_type { name: "Regs" extension_range { start: 100 end: 10000 } }
message_type { name: "RegsExt" field { name: "gdpr" number: 1 type: TYPE_BOOL } }
message_type { name: "RequestExt" field { name: "privacy_treatments" number: 1 type_name: "Treatments" } }
message_type { name: "Treatments"
  field { name: "non_personalized_ads_reason" number: 1 type: TYPE_INT32 label: LABEL_REPEATED } }
extension { name: "regs" extendee: "Regs" number: 1001 type_name: "RegsExt" }
extension { name: "us_privacy" extendee: "Regs" number: 1002 type: TYPE_STRING }
extension { name: "bid_request" extendee: "BidRequest" number: 1018 type_name: "RequestExt" }
"""


@pytest.fixture(autouse=True)
def examples(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(EXAMPLES)


def test_avro_keeps_the_privacy_extensions(gate, monkeypatch):
    monkeypatch.setenv("AVRO_SCHEMA", "bid_request.avsc")
    schema = fastavro.schema.load_schema("bid_request.avsc")

    def avro(request):
        fastavro.schemaless_writer(stream := io.BytesIO(), schema, request)
        return stream.getvalue()

    clean = avro(gate.request())
    refusals = gate.request({"ext": '{"atts": 2}'}), gate.request(regs={"ext": '{"gpc": "1"}'})
    verdicts = gate.verdicts(clean, *map(avro, refusals), clean[:9], clean + b"x", decoder="avro_requests:decode")
    assert verdicts == ["accept", "opt_out", "opt_out", "malformed", "malformed"]
    framed = gate.send(b"\0\0\0\0\7" + clean, decoder="avro_requests:decode_framed")
    assert framed.device[0] == gate.device_key(gate.ifa)


def test_protobuf_keeps_the_privacy_extensions(gate, monkeypatch, tmp_path):
    files = descriptor_pb2.FileDescriptorSet(file=[text_format.Parse(PROTO, descriptor_pb2.FileDescriptorProto())])
    (tmp_path / "openrtb.pb").write_bytes(files.SerializeToString())
    monkeypatch.setenv("PROTO_DESCRIPTORS", str(tmp_path / "openrtb.pb"))
    request = message_factory.GetMessages(files.file)["com.google.openrtb.BidRequest"]

    def proto(more):
        text = f'id: "1" device {{ ifa: "{gate.ifa}" ip: "{gate.ip}" }} {more}'
        return text_format.Parse(text, request()).SerializeToString()

    records = [
        proto('regs { [com.google.openrtb.us_privacy]: "1YNN" }'),
        proto('regs { [com.google.openrtb.us_privacy]: "1YYN" }'),
        proto("regs { [com.google.openrtb.regs] { gdpr: true } }"),
        proto("[com.google.openrtb.bid_request] { privacy_treatments { non_personalized_ads_reason: 1 } }"),
        proto("") + b"\x72\x03\xc0\x3e\x01",  # regs, with a field 1000 that the descriptors lack
        b"\xff\xff",
    ]
    verdicts = gate.verdicts(*records, decoder="protobuf_requests:decode")
    assert verdicts == ["accept", "opt_out", "opt_out", "opt_out", "malformed", "malformed"]


def test_a_decoder_may_give_several_events_and_its_errors_are_only_counted(gate):
    assert gate.verdicts([gate.flat(), gate.request()], b"{", decoder="json:loads") == ["accept"] * 2 + ["malformed"]


@pytest.mark.parametrize("name", ["json", "json:missing", "no_such_module:decode", "json:__name__"])
def test_a_decoder_that_cannot_be_loaded_is_refused_at_once(name):
    with pytest.raises(GeosimError, match="decoder"):
        wall_settings(decoder=name)
