"""Runs examples/websocket_echo, which WEBSOCKET_ECHO names, against Python's websockets."""

import asyncio
import os
import random
import signal
import unittest

import websockets

LIMIT = 1 << 20
GOING_AWAY, MESSAGE_TOO_BIG = 1001, 1009


class WithServer(unittest.IsolatedAsyncioTestCase):
    grace_period = 3600

    async def asyncSetUp(self):
        self.server = await asyncio.create_subprocess_exec(
            os.environ["WEBSOCKET_ECHO"], "--port", "0", "--max-message", str(LIMIT),
            "--grace-period", str(self.grace_period),
            stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.PIPE)
        self.addAsyncCleanup(self.kill_server)
        self.address = (await self.server.stdout.readline()).decode().split()[-1]
        self.is_stopping = False
        self.expected_log = r"\A\Z"

    async def asyncTearDown(self):
        self.stop_server()
        _, errors = await self.server.communicate()
        self.assertRegex(errors.decode(), self.expected_log)
        self.assertEqual(self.server.returncode, 0)

    async def kill_server(self):
        if self.server.returncode is None:
            self.server.kill()
            await self.server.wait()

    def stop_server(self):
        if not self.is_stopping:
            self.server.send_signal(signal.SIGTERM)
        self.is_stopping = True

    def connect(self):
        return websockets.connect(f"ws://{self.address}/", max_size=None, open_timeout=3600,
                                  close_timeout=3600, ping_interval=None)

    async def connect_without_websocket(self):
        host, port = self.address.split(":")
        reader, writer = await asyncio.open_connection(host, port)
        self.addCleanup(writer.close)
        return reader, writer

    async def expect_echo(self, client, message):
        await client.send(message)
        self.assertTrue(await client.recv() == message)


class WebSocketEcho(WithServer):
    async def test_text_and_binary_keep_their_kind(self):
        async with self.connect() as client:
            for message in ["grüße 🧵", b"\x00\xff\xfe", "", b"", "text again"]:
                await self.expect_echo(client, message)

    async def test_message_at_the_limit(self):
        async with self.connect() as client:
            await self.expect_echo(client, random.Random(1).randbytes(LIMIT))

    async def test_fragments_come_back_as_one_message(self):
        async with self.connect() as client:
            await client.send(["one ", "two ", "three"])
            self.assertEqual(await client.recv(), "one two three")

    async def test_ping_is_answered(self):
        async with self.connect() as client:
            pong = await client.ping(b"anyone?")
            await pong

    async def test_close_handshake(self):
        async with self.connect() as client:
            await client.close(code=4000)
            self.assertEqual(client.close_code, 4000)

    async def test_many_clients_at_once(self):
        clients = await asyncio.gather(*(self.connect() for _ in range(200)))

        async def talk(number, client):
            for turn in range(10):
                await self.expect_echo(client, f"{number}:{turn}")
            await client.close()

        await asyncio.gather(*(talk(*each) for each in enumerate(clients)))
        self.assertEqual({client.close_code for client in clients}, {1000})

    async def test_message_past_the_limit_is_refused(self):
        for message in [bytes(LIMIT + 1), [bytes(LIMIT), b"!"]]:
            async with self.connect() as client:
                with self.assertRaises(websockets.WebSocketException):
                    await client.send(message)
                    await client.recv()
                await client.wait_closed()
                self.assertEqual(client.close_code, MESSAGE_TOO_BIG)

    async def test_plain_http_is_refused(self):
        reader, writer = await self.connect_without_websocket()
        writer.write(b"GET / HTTP/1.1\r\nHost: here\r\n\r\n")
        self.assertRegex(await reader.read(), b"^HTTP/1.1 400")

    async def test_shutdown_tells_idle_and_busy_clients(self):
        clients = await asyncio.gather(*(self.connect() for _ in range(20)))

        async def talk(client):
            with self.assertRaises(websockets.ConnectionClosed):
                while True:
                    await self.expect_echo(client, "more")

        talking = asyncio.gather(*(talk(client) for client in clients[10:]))
        await self.expect_echo(clients[0], "the others are under way")
        self.stop_server()
        await talking
        await asyncio.gather(*(client.wait_closed() for client in clients))
        self.assertEqual({client.close_code for client in clients}, {GOING_AWAY})


class AfterTheGracePeriod(WithServer):
    grace_period = 1

    async def test_shutdown_drops_a_client_that_never_speaks(self):
        reader, _ = await self.connect_without_websocket()
        async with self.connect() as later:
            await self.expect_echo(later, "so the first has been accepted")
        self.expected_log = r"\A.*connections cancelled: [12]\n\Z"
        self.stop_server()
        self.assertEqual(await reader.read(), b"")


if __name__ == "__main__":
    unittest.main()
