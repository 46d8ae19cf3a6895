import io
import json
import socket
import struct
from contextlib import closing, suppress

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import minerl_sim
from minerl_sim.malmo.protocol import MAX_MESSAGE_BYTES, framed, read_action, read_message, read_seed
from mlagents_wrapper.tasks import BUTTONS, DEFAULT_ENV, ITEM_ACTIONS, TASKS
from tests.helpers.command_line import refusal_of
from tests.helpers.servers import episodes_in, serving, status_of, wait_until

HELLO, YES = b"<MalmoEnv0.37.0/>", b"\0\0\0\1"
ACTIONS = st.fixed_dictionaries(
    {},
    optional=dict.fromkeys(BUTTONS, st.integers(0, 1))
    | {verb: st.sampled_from(values) for verb, values in ITEM_ACTIONS.items()}
    | {"camera": st.lists(st.floats(-180, 180, width=32), min_size=2, max_size=2)},
)


def mission(env_id=DEFAULT_ENV, seed=0):
    about = f"<Mission><About><Summary>{env_id}</Summary></About></Mission>"
    xml = f'<MissionInit xmlns="http://ProjectMalmo.microsoft.com">{about}</MissionInit>'
    return xml.encode(), f"id:0:0:1:true:{seed}".encode()


def step(commands="forward 1"):
    return f"<StepClient0>{commands}</StepClient0 >".encode()


class Client:
    def __init__(self, port):
        self.socket = socket.create_connection(("127.0.0.1", port), 20)
        self.replies = self.socket.makefile("rb")
        self.ask(HELLO, replies=0)

    def ask(self, *messages, replies=1):
        self.socket.sendall(framed(*messages))
        return [self.replies.read(int.from_bytes(self.replies.read(4))) for _ in range(replies)]

    def close(self):
        self.replies.close()
        self.socket.close()


def send_and_await_the_end(port, data):
    with socket.create_connection(("127.0.0.1", port), 20) as connection:
        with suppress(OSError):  # the server may have hung up already
            connection.sendall(data)
            connection.shutdown(socket.SHUT_WR)
        with suppress(ConnectionError):
            while connection.recv(1 << 16):
                pass


@given(st.lists(st.text()), st.integers(0, 300))
def test_whole_messages_are_read_back_and_a_cut_one_ends_the_stream(texts, cut):
    stream, read = io.BytesIO(framed(*map(str.encode, texts))[:cut]), []
    with pytest.raises(EOFError):
        while True:
            read.append(read_message(stream))
    ends = np.cumsum([4 + len(text.encode()) for text in texts])
    assert read == texts[: sum(ends <= cut)]


@given(ACTIONS, st.booleans())
def test_an_action_survives_the_wire_in_either_dialect(action, since_0_4):
    text = "\n".join(
        f"{verb} {' '.join(map(str, np.float32(value))) if verb == 'camera' else value}"
        for verb, value in action.items()
    )
    renamed = text.replace("nearbyCraft", "craftNearby").replace("nearbySmelt", "smeltNearby")
    message = step(renamed).decode() if since_0_4 else f"<Step0>{text}</Step0 >"
    read = read_action(message, TASKS[DEFAULT_ENV])
    assert {verb: np.asarray(value).tolist() for verb, value in read.items()} == action


@given(st.none() | st.integers(-(2**63), 2**63 - 1), st.uuids(), st.integers(0, 10**6))
def test_a_token_carries_any_of_javas_seeds(seed, experiment, resets):
    assert read_seed(f"{experiment}:0:{resets}:1:true" + f":{seed}" * (seed is not None)) == seed


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (framed(b"GET / HTTP/1.1"), "bad greeting"),
        (framed(HELLO) + struct.pack("!I", MAX_MESSAGE_BYTES + 1), "oversized message"),
        (framed(HELLO, b"\xff"), "bad text"),
        (framed(HELLO, b"<Dance/>"), "unknown message"),
        (framed(HELLO, step()), "no mission"),
        (framed(HELLO, b"<MissionInit>", mission()[1]), "bad mission"),
        (framed(HELLO, *mission("MineRLTreechip-v0")), "bad mission: Unknown task"),
        (framed(HELLO, mission()[0], b"id:1:0:2:true"), "bad token"),
        (framed(HELLO, *mission(), b"<Step0>forward 1"), "bad step"),
        (framed(HELLO, *mission(), step("camera nan 0")), "bad command"),
        (framed(HELLO, *mission("MineRLTreechop-v0"), step("craft planks")), "bad command"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_message_drops_its_connection_by_name(server, caplog, data, name):
    send_and_await_the_end(server.port, data)
    (line,) = caplog.messages
    assert line.startswith("Dropped the connection") and name in line


def test_no_traffic_from_others_disturbs_a_running_episode(server, capfd):
    words = st.sampled_from([HELLO, b"<Peek/>", b"<Status/>", b"<MissionInit/>", b"<Disconnect/>", step()])
    with closing(Client(server.port)) as player:
        player.ask(*mission())

        @given(st.lists(words | st.binary()), st.binary())
        def check(messages, tail):
            send_and_await_the_end(server.port, framed(HELLO, *messages) + tail)
            assert len(player.ask(step(), replies=3)[0]) == 64 * 64 * 3

        check()
    assert "Traceback" not in capfd.readouterr().err


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.integers(-(2**63), 2**63 - 1), st.floats(-1e38, 1e38), st.floats(-1e38, 1e38))
def test_any_seed_and_any_turn_can_be_played(server, seed, pitch, yaw):
    with closing(Client(server.port)) as client:
        assert client.ask(*mission(seed=seed)) == [YES]
        assert client.ask(step(f"camera {pitch} {yaw}\nforward 1"), replies=3)[1] == struct.pack(
            "!dbb", 0, 0, 1
        )


def test_the_ticks_of_a_client_that_vanishes_are_counted(server, project):
    with closing(Client(server.port)) as client:
        client.ask(*mission())
        for _ in range(7):
            client.ask(step(), replies=3)
    folder = project / "performance"
    wait_until(lambda: status_of(folder)["totalNumberSteps"] == 7)
    assert status_of(folder)["totalNumberEpisodes"] == 0
    assert episodes_in(folder) == [{"numTicks": 7, "environment": DEFAULT_ENV, "rewards": [0] * 7}]


def test_serve_plays_the_launchers_seed_and_counts_up_to_a_signal(project):
    with (
        serving(project / "mc", "--seed", 5, "--episode-ticks", 3) as server,
        closing(Client(server.port)) as client,
    ):
        assert json.loads(client.ask(b"<Status/>")[0]) == {"simulated": True}
        for world, ticks in (5, 3), (9, 2):
            client.ask(*mission(seed=9))
            frame = client.ask(b"<Peek/>", replies=3)[0]
            assert frame == minerl_sim.make().reset(seed=world)[0]["pov"][::-1].tobytes()
            assert [client.ask(step(), replies=3)[1][8] for _ in range(ticks)] == [0, 0, 1][:ticks]
        assert server.stop() == 5
    assert server.process.returncode == 0
    assert [episode["numTicks"] for episode in server.episodes] == [3, 2]


def test_serve_names_a_port_that_is_taken(server, capfd):
    assert f"Cannot listen on port {server.port}" in refusal_of(capfd, "serve", "--port", server.port)
