"""A bucket in tests/released, which is a folder with a file for each key."""

import pathlib
import subprocess
import sys
import urllib.parse

from support import BUILD
from support.fleet import Receiver, aws

URL = "s3://profiles/production"
# The marks of what was pushed go by the address, so it is fixed. Use it only in a private network.
PORT = 9000


def _key(request):
    return urllib.parse.unquote(request.path).removeprefix("/profiles").lstrip("/")


def first_day(folder):
    return f"{min(path.parent.name for path in folder.rglob('*.pb.zst'))}T00:00:00Z"


def serving(folder):
    """A Receiver that lists and gives out the folder's files as S3 does."""
    keys = sorted(str(path.relative_to(folder)) for path in folder.rglob("*.pb.zst"))

    def answer(request):
        if "list-type" not in request.query:
            return 200, {}, (folder / _key(request)).read_bytes()
        prefix, entries = request.query.get("prefix", ""), {}
        for key in keys:
            if key.startswith(prefix) and key > request.query.get("start-after", ""):
                part, slash, _ = key.removeprefix(prefix).partition("/")
                entries[f"<CommonPrefixes><Prefix>{prefix}{part}/</Prefix></CommonPrefixes>"
                        if slash and "delimiter" in request.query
                        else f"<Contents><Key>{key}</Key></Contents>"] = None
        return 200, {}, f"<ListBucketResult>{''.join(entries)}</ListBucketResult>".encode()

    server = Receiver()
    server.will_answer(answer)
    return server


def _push(spool, folder):
    with Receiver(port=PORT) as server:
        subprocess.run([BUILD / "ringside", "push", spool, "--url", URL], env=aws(server.url),
                       check=True)
    for request in server.requests:
        path = folder / _key(request)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(request.body)


if __name__ == "__main__":
    _push(*map(pathlib.Path, sys.argv[1:]))
