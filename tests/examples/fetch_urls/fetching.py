"""Runs the fetch_urls example as its users would."""

import os
import subprocess

from programs import TIMEOUT, WEFT_PROGRAMS, PeerTest

PROGRAM = WEFT_PROGRAMS / "fetch_urls"
# The program inherits this. No request may go to a proxy that the environment names.
os.environ["no_proxy"] = "*"


def run(text, *flags, source="-", **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
    return subprocess.run([PROGRAM, *flags, source], input=text, timeout=TIMEOUT, **options)


class FetchTest(PeerTest):
    def fetch(self, urls, *flags, status=0):
        """Gives the last two columns for each of `urls`, as one text with a space between."""
        done = run("".join(f"{url}\n" for url in urls).encode(), *flags)
        self.assertEqual((done.returncode, done.stderr.decode()), (status, ""), done.stdout[-2000:])
        rows = [line.split("\t") for line in done.stdout.decode().splitlines()]
        self.assertCountEqual([row[0] for row in rows], urls)
        outcomes = {url: f"{first} {second}" for url, first, second in rows}
        self.assertEqual(len(outcomes), len(urls), "give each URL once")
        return [outcomes[url] for url in urls]


def numbered(url, count):
    return [f"{url}?{number}" for number in range(count)]
