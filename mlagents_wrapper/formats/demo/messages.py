"""The protobuf messages of a .demo file. Fields that we have no use for are left out."""

from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

# Each field is a name, a number and a type, in brackets if it is repeated.
_OUTCOME = "reward 7 float, done 8 bool, max_reached 9 bool, id 10 int32, forbidden 11 [bool]"
_SEEN = "observations 13 [Observation]"
_MESSAGES = {
    "Header": "api_version 1 int32, name 2 string, steps 3 int32, episodes 4 int32, mean_reward 5 float",
    "Camera": "width 1 int32, height 2 int32, grey 3 bool",
    "ActionSpec": "continuous 1 int32, discrete 2 int32, sizes 3 [int32]",
    # The last three are ours. Unity's classes ignore them.
    "Brain": "vector_size 1 int32, stacks 2 int32, sizes 3 [int32], cameras 4 [Camera], "
    "descriptions 5 [string], continuous 6 bool, name 7 string, spec 9 ActionSpec, "
    "format_version 2019 int32, wrapper_settings 2020 string, simulated 2021 bool",
    "OldRecord": f"vector 1 [float], images 2 [bytes], action 4 [float], {_OUTCOME}, {_SEEN}",
    "Floats": "data 1 [float]",
    "Observation": "shape 1 [int32], compression 2 int32, png 3 bytes, floats 4 Floats, mapping 5 [int32]",
    "Agent": f"{_OUTCOME}, {_SEEN}",
    "Action": "all 1 [float], continuous 6 [float], discrete 7 [int32]",
    "Record": "agent 1 Agent, action 2 Action",
}


def _build() -> dict[str, Any]:
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="demo.proto", syntax="proto3")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for name, number, written in map(str.split, fields.split(",")):
            kind = written.strip("[]")
            message.field.add(
                name=name,
                number=int(number),
                label=kinds.LABEL_OPTIONAL if kind == written else kinds.LABEL_REPEATED,
                type=getattr(kinds, f"TYPE_{kind.upper()}", kinds.TYPE_MESSAGE),
                type_name=kind if kind in _MESSAGES else None,
            )
    built = descriptor_pool.DescriptorPool().AddSerializedFile(file.SerializeToString())
    return {name: message_factory.GetMessageClass(built.message_types_by_name[name]) for name in _MESSAGES}


_CLASSES = _build()
Header, Brain, OldRecord, Record = (_CLASSES[name] for name in ("Header", "Brain", "OldRecord", "Record"))
BRAIN_POSITION = 33
FORMAT_VERSION = 1
"""The version of the fields that we add to Brain."""
