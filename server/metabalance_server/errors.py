"""Why a server cannot start."""


class AddressError(ValueError):
    """An address that the server will not listen on."""


class StartupError(Exception):
    """A port or the home folder cannot be used."""
