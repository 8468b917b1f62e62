import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from simgen.errors import InputError
from simgen.worlds.carla.server.address import check_listening, is_refused, split_address


@pytest.mark.parametrize(("text", "parts"), [(" Render-1:2004 ", ("render-1", 2004)), ("gpu", ("gpu", 2000))])
def test_addresses(text, parts):
    assert split_address(text) == parts


@pytest.mark.parametrize("text", ["", "2000", ":2000", "a:b", "a:0", "a:70000", "tcp://a:1", "a:1,b:2", "a..b:1"])
def test_what_is_no_address(text):
    with pytest.raises(InputError, match="write HOST:PORT"):
        split_address(text)


@pytest.mark.parametrize("look", [check_listening, is_refused])
def test_a_server_is_never_hung_up_on_without_a_call(look):
    msgpack = pytest.importorskip("msgpack")
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        looked = pool.submit(look, address := f"127.0.0.1:{listener.getsockname()[1]}")
        with listener.accept()[0] as link:
            assert msgpack.unpackb(link.recv(100)) == [0, 0, "version", [[False]]]
        assert not looked.result()
    assert is_refused(address)
