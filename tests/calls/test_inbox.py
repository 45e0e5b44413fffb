"""A worker's messages arrive whole and in order, however its pipe cuts them."""

import json
import random

import pytest

from oloproof.core.calls import from_bytes
from oloproof.worker.inbox import Inbox

BODIES = (b"", b"\0", b"\n", b'{"id":9}\n', b'{"size":3}\0', "é…".encode(), b"\xff\0\n" * 30_000)


@pytest.mark.parametrize("seed", range(20))
def test_messages_and_their_bodies_survive_any_cuts(seed):
    chance, sent, wire = random.Random(seed), [], b""
    for number in range(30):
        message = {"id": number, "value": "é\n\0"}
        if chance.random() < 0.5:
            wire += json.dumps(message).encode() + b"\n"
        else:
            message["size"] = len(body := chance.choice(BODIES))
            wire += json.dumps(message).encode() + b"\0" + body
            message["body"] = from_bytes(body)
        sent.append(message)
    inbox, received, start = Inbox(), [], 0
    while start < len(wire):
        end = start + chance.choice((1, 1, 2, 7, 40, 300, 300, 65536 if seed % 2 else 3000))
        received += inbox.feed(wire[start:end])
        start = end
    assert received == sent


def test_a_reply_that_a_dying_worker_wrote_only_in_part_is_not_given():
    given = Inbox().feed(b'{"id":0}\n{"id":1,"size":10}\0too short')
    assert [*given] == [{"id": 0}]
