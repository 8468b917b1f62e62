from tests.runner.conftest import command, forked, out, tiny, world  # noqa: F401
