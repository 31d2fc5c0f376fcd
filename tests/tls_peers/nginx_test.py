"""weft as a client of nginx, and behind it. `./dev peers` provides nginx and runs this."""

import json
import socket
import unittest

from certificates import certificate, root
from programs import VERSIONS, PeerTest

CONFIGURATION = """
daemon off;
master_process off;
error_log stderr notice;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  client_body_temp_path body;
  fastcgi_temp_path fastcgi;
  proxy_temp_path proxy;
  scgi_temp_path scgi;
  uwsgi_temp_path uwsgi;
  client_max_body_size 0;
  ssl_certificate {pem};
  ssl_certificate_key {pem};
  ssl_client_certificate {root};
  proxy_ssl_trusted_certificate {root};
  {upstream}
  server {{
    listen 127.0.0.1:{port} {ssl} {http2};
    root .;
    {server}
  }}
}}
"""


class NginxTest(PeerTest):
    def nginx(self, server, upstream="", tls=True, http2=False):
        """Gives the port."""
        # nginx cannot pick a port. This keeps one free for it, and lets it bind.
        with socket.socket() as holder:
            holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            holder.bind(("127.0.0.1", 0))
            port = holder.getsockname()[1]
            path = self.folder / f"{port}.conf"
            path.write_text(CONFIGURATION.format(pem=certificate(), root=root(), port=port,
                                                 ssl="ssl" if tls else "", server=server,
                                                 http2="http2" if http2 else "", upstream=upstream))
            nginx = self.start("nginx", "-p", self.folder, "-c", path, "-e", "stderr")
            nginx.expect(r"\[notice\] .*nginx/")  # It gives its version once it listens.
        return port


class AsServer(NginxTest):
    def ask(self, port, start, body="", **settings):
        """Gives the client's output and the last answer, which must end with close_notify."""
        request, answer = self.folder / "request", self.folder / "answer"
        request.write_text(f"{start} HTTP/1.0\r\nContent-Length: {len(body)}\r\n\r\n{body}")
        output = self.weft_client(port, send=request, save=answer, **settings).finish()
        return output, answer.read_text()

    def test_nginx_sees_the_name_the_protocol_the_certificate_and_the_resumption(self):
        seen = ("$ssl_protocol $ssl_server_name $ssl_alpn_protocol $ssl_client_s_dn "
                "$ssl_session_reused")
        for version in VERSIONS:
            port = self.nginx(f"ssl_protocols {version}; ssl_verify_client on; "
                              f"return 200 '{seen}';")
            output, answer = self.ask(port, "GET /", alpn="http/1.1", connections=2,
                                      certificate=certificate("alice"))
            self.assertRegex(output, "resumed=no\nended\n.*resumed=yes")
            self.assertRegex(answer, f"\n{version} localhost http/1.1 CN=alice r$")

    def test_a_large_file_goes_up_and_comes_down(self):
        text = self.large_file("original").read_text()
        for version in VERSIONS:
            port = self.nginx(f"ssl_protocols {version}; dav_methods PUT;")
            self.assertIn("201 Created", self.ask(port, f"PUT /{version}", text)[1])
            self.assertTrue(self.ask(port, f"GET /{version}")[1].endswith("\n\n" + text))

    def test_a_plain_port_is_named(self):
        output = self.weft_client(self.nginx("", tls=False)).finish(1)
        self.assertRegex(output, "failed not_tls: .*plain HTTP")


class AsProxy(NginxTest):
    def proxy(self, service, version, keep_alive):
        port = self.nginx(f"""location / {{
              proxy_pass https://service;
              proxy_http_version 1.1;
              proxy_set_header Connection "{'' if keep_alive else 'close'}";
              proxy_ssl_protocols {version};
              proxy_ssl_verify on;
              proxy_ssl_name localhost;
              proxy_ssl_server_name on;
            }}""", f"upstream service {{ server 127.0.0.1:{service.port}; keepalive 1; }}")
        return f"https://127.0.0.1:{port}"

    def test_requests_reach_http_service_over_tls(self):
        service, body = self.http_service("--drain-idle-timeout=1"), self.folder / "words"
        body.write_text("to be or not to be " * 100_000)
        for version in VERSIONS:
            for keep_alive in (True, False):
                with self.subTest(version=version, keep_alive=keep_alive):
                    url = self.proxy(service, version, keep_alive)
                    self.assertEqual(self.curl(*[f"{url}/health"] * 3), "ok\n" * 3)
                    answer = self.curl("--data-binary", f"@{body}", f"{url}/words")
                    self.assertEqual(json.loads(answer)["total"], 600_000)
        self.assertNotRegex(service.stop(), "(?i)tls|close_notify|error")


if __name__ == "__main__":
    unittest.main()
