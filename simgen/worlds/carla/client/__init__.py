"""The connection to a server during one clip, with the workarounds that CARLA's client library needs."""
