"""The data streams: one connection for each subscription, on which the client only reads."""

import queue
import socket
import struct
import threading
import time

WORLD_STREAM = 1
_BACKLOG = 4  # messages; beyond it the world waits for a slow reader


def serve(listener, handle):
    """Give each connection to ``handle``, on a thread of its own."""

    def accept():
        while True:
            connection, _ = listener.accept()
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            threading.Thread(target=handle, args=[connection], daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()


class Streams:
    def __init__(self, host):
        listener = socket.create_server((host, 0), backlog=512)
        self._port = listener.getsockname()[1]
        self._send_queues = {}
        self._changed = threading.Condition()
        serve(listener, self._subscribe)

    def token(self, stream):
        return struct.pack("<IHBB16x", stream, self._port, 1, 0)

    def has_listener(self, stream, wait_s=0):
        with self._changed:
            return bool(self._changed.wait_for(lambda: self._send_queues.get(stream), wait_s))

    def send(self, stream, header, payload, delay_s=0):
        message = b"".join([struct.pack("<I", len(header) + len(payload)), header, payload])
        with self._changed:
            send_queues = list(self._send_queues.get(stream, ()))
        for send_queue in send_queues:
            send_queue.put((time.monotonic() + delay_s, message))

    def _subscribe(self, connection):
        with connection:
            greeting = connection.recv(4, socket.MSG_WAITALL)
            if len(greeting) < 4:
                return
            (stream,), send_queue = struct.unpack("<I", greeting), queue.Queue(_BACKLOG)
            threading.Thread(target=_deliver, args=[send_queue, connection], daemon=True).start()
            with self._changed:
                self._send_queues.setdefault(stream, []).append(send_queue)
                self._changed.notify_all()
            try:
                connection.recv(1)
            except ConnectionError:
                pass
            finally:
                with self._changed:
                    self._send_queues[stream].remove(send_queue)
                send_queue.put((0, None))


def _deliver(send_queue, connection):
    while True:
        due, message = send_queue.get()
        if message is None:
            return
        if (wait_s := due - time.monotonic()) > 0:
            time.sleep(wait_s)
        try:
            connection.sendall(message)
        except OSError:
            continue  # Keep emptying the send_queue, so that the world never waits for a client that has gone.
