"""Certificates from the `openssl` command, each made when it is first asked for."""

import functools
import itertools
import subprocess
import tempfile
from pathlib import Path

_FOLDER = tempfile.TemporaryDirectory(prefix="weft-certificates-")
_NUMBERS = itertools.count(1)
_KEYS = {"ecdsa": ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"], "rsa": ["rsa:2048"]}


def _openssl(*arguments, text=None):
    return subprocess.run(["openssl", *map(str, arguments)], input=text, text=True, check=True,
                          capture_output=True, timeout=60).stdout


def _make(name, extensions, issuer, key="ecdsa", days=30):
    """Gives a file with the certificate, any intermediate ones and the key."""
    number = next(_NUMBERS)
    path = Path(_FOLDER.name, f"{number}.pem")
    request = _openssl("req", "-new", "-newkey", *_KEYS[key], "-noenc", "-keyout", path,
                       "-subj", f"/CN={name}", *(f"-addext={each}" for each in extensions))
    signer = ["-CA", issuer] if issuer else ["-key", path]
    chain = _openssl("x509", "-req", *signer, "-days", days, "-set_serial", number,
                     "-copy_extensions", "copy", text=request)
    if issuer and issuer != root():
        chain += issuer.read_text().partition("-----BEGIN PRIVATE KEY-----")[0]
    path.write_text(chain + path.read_text())
    return path


_AUTHORITY = ["basicConstraints=critical,CA:TRUE", "keyUsage=keyCertSign"]


@functools.cache
def root():
    return _make("Test root", _AUTHORITY, None)


@functools.cache
def intermediate():
    return _make("Test intermediate", _AUTHORITY, root())


@functools.cache
def certificate(name="localhost", *, host=None, key="ecdsa", expired=False, self_signed=False,
                alt_name=True):
    """One for `host`, or else for `name`, that leads to `root()` only with the rest of its chain.

    One for localhost is for 127.0.0.1 too.
    """
    host = host or name
    names = f"subjectAltName=DNS:{host}" + (",IP:127.0.0.1" if host == "localhost" else "")
    issuer = None if self_signed else intermediate()
    return _make(name, [names] if alt_name else [], issuer, key, days=-1 if expired else 30)
