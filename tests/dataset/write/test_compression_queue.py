import threading
from contextlib import closing

import pytest

from simgen.dataset.write.compression_queue import CompressionQueue


def test_pieces_are_packed_at_once_and_written_in_order():
    written, last_is_packed = [], threading.Event()
    with closing(CompressionQueue(2)) as queue:
        queue.put(lambda: last_is_packed.wait(60) and "first", written.append)
        queue.put(lambda: last_is_packed.set() or "last", written.append)
        queue.drain()
    assert written == ["first", "last"]


def test_nothing_is_written_after_a_failure_which_is_raised_from_then_on():
    written, all_are_put = [], threading.Event()
    with closing(CompressionQueue(2)) as queue:
        queue.put(lambda: all_are_put.wait(60), lambda _: 1 / 0)
        queue.put(lambda: "later", written.append)
        all_are_put.set()
        for call in (queue.drain, queue.put(lambda: "later still", written.append).result, queue.drain):
            with pytest.raises(ZeroDivisionError):
                call()
    assert written == []
