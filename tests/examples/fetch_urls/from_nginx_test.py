"""fetch_urls as a client of nginx. `./dev peers` provides nginx and runs this."""

import unittest

from certificates import root
from fetching import FetchTest, numbered
from nginx_test import NginxTest

SERVER = """
keepalive_requests 20;
location = /small { return 200 hello; }
location = /moved { return 302 /large; }
location = /slow { alias large; limit_rate 1k; }
location = /h2 { if ($http2 != h2) { return 505; } return 204; }
"""
KINDS = {"http": {"tls": False}, "https": {}, "http2": {"http2": True}}


class Nginx(NginxTest, FetchTest):
    def serve(self, kind):
        self.large_file("large")
        scheme = "http" if kind == "http" else "https"
        return f"{scheme}://127.0.0.1:{self.nginx(SERVER, **KINDS[kind])}"

    def test_small_large_moved_and_missing_files_side_by_side(self):
        for kind in KINDS:
            with self.subTest(kind):
                url = self.serve(kind)
                urls = [f"{url}/{path}" for path in ("h2", "none", "large", "moved")]
                h2, none, *rest = self.fetch(urls + numbered(f"{url}/small", 200),
                                             "--cacert", root(), status=1)
                self.assertEqual((h2[:3], none[:3]), ("204" if kind == "http2" else "505", "404"))
                self.assertEqual(rest, ["200 8000000"] * 2 + ["200 5"] * 200)

    def test_slow_transfers_time_out_one_after_the_other(self):
        for kind in KINDS:
            with self.subTest(kind):
                url = self.serve(kind)
                outcomes = self.fetch(numbered(f"{url}/slow", 2), "--cacert", root(), "-P1",
                                      "--timeout=0.5", status=1)
                self.assertEqual(outcomes, ["error timed out after 0.5 s"] * 2)


if __name__ == "__main__":
    unittest.main()
