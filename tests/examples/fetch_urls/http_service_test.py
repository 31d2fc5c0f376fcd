"""fetch_urls as a client of the http_service example."""

import unittest

from certificates import root
from fetching import FetchTest, numbered


class HttpService(FetchTest):
    def test_each_url_gets_its_own_status_and_size(self):
        url = f"http://127.0.0.1:{self.http_service(tls=False).port}"
        outcomes = self.fetch([f"{url}/none", *numbered(f"{url}/health", 200)], status=1)
        self.assertEqual(outcomes, ["404 13"] + ["200 3"] * 200)

    def test_https_needs_a_trusted_certificate(self):
        url = f"https://localhost:{self.http_service().port}/health"
        self.assertEqual(self.fetch(numbered(url, 40), "--cacert", root()), ["200 3"] * 40)
        self.assertRegex(self.fetch([url], status=1)[0], "^error SSL certificate ")


if __name__ == "__main__":
    unittest.main()
