"""Scripted cameras on loopback, for the ways in which real ones misbehave and a good server will not."""

import functools
import http.server
import io
import itertools
import re
import socketserver
import ssl
import struct
import threading
import time
from types import SimpleNamespace

import av

from .media import portrait


class _Running:
    def run(self, server):
        self._server, self.port = server, server.server_address[1]
        self.closed = threading.Event()
        server.daemon_threads = True
        server.handle_error = lambda *_: None  # a viewer that hung up
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.closed.set()
        self._server.shutdown()
        self._server.server_close()


class RtspCamera(_Running):
    """Plays `clip`, a transport stream, over TCP. Setting `clip` changes it in mid-session, whatever its codec."""

    def __init__(self, clip):
        self.clip, self.connections = clip, 0
        self.refusals = {}
        """The status line that a method gets."""
        self.delays = {}
        """Seconds before the answer to a method, or before the "VIDEO"."""
        self.transport = "RTP/AVP/TCP;unicast;interleaved=0-1"
        camera = self

        class Handler(socketserver.StreamRequestHandler):
            def handle(self):
                camera._talk(self.rfile, self.wfile)

        self.run(socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler))
        self.url = f"rtsp://127.0.0.1:{self.port}/live"

    def _talk(self, reader, writer):
        self.connections += 1
        while request := b"".join(itertools.takewhile(bytes.strip, reader)).decode():
            method, body = request.split()[0], ""
            self.closed.wait(self.delays.get(method, 0))
            if method == "DESCRIBE":
                with av.open(self.clip) as container:
                    codec = {"h264": "H264", "hevc": "H265"}[container.streams.video[0].codec_context.name]
                body = f"v=0\r\ns=-\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 {codec}/90000\r\na=control:video\r\n"
            headers = [re.search(r"CSeq: \d+", request)[0], "Session: 1", f"Content-Length: {len(body)}"]
            headers += [f"Transport: {self.transport}"] * (method == "SETUP")
            status = self.refusals.get(method, "200 OK")
            writer.write("\r\n".join([f"RTSP/1.0 {status}", *headers, "", body]).encode())
            if method == "PLAY" and method not in self.refusals:
                self.closed.wait(self.delays.get("VIDEO", 0))
                return self._play(writer)
        return None

    def _play(self, writer):
        numbers, due, hung_up = itertools.count(), time.monotonic(), threading.Event()

        def send(rtp):
            header = struct.pack(">cBH2sHII", b"$", 0, len(rtp), rtp[:2], next(numbers) % 2**16, stamp % 2**32, 1)
            try:
                writer.write(header + rtp[12:])
            except OSError:
                hung_up.set()

        while True:
            clip, options = self.clip, {"rtpflags": "skip_rtcp"}
            sink = SimpleNamespace(write=send)
            with av.open(clip) as source, av.open(sink, "w", "rtp", options, buffer_size=1400) as output:
                stream = output.add_stream_from_template(source.streams.video[0])
                for packet in source.demux(video=0):
                    if clip != self.clip or not packet.size:
                        break
                    if self.closed.wait(due - time.monotonic()) or hung_up.is_set():
                        return
                    stamp = round(due * 90_000)
                    due += float(packet.duration * packet.time_base)
                    packet.stream = stream
                    output.mux(packet)


class WebCamera(_Running):
    """Serves a folder, and at /stream MJPEG as an ESP32-CAM does."""

    def __init__(self, folder, fps=10, certificate=None, lengths=True):
        self.requests, self.status, self.sending = [], 200, True
        self.redirects, self.challenge = {}, 'Basic realm="camera"'
        camera, jpeg = self, io.BytesIO()
        portrait().save(jpeg, "JPEG", quality=90)
        part = b"\r\n--frame\r\nContent-Type: image/jpeg\r\n" + b"Content-Length: %d\r\n" % jpeg.tell() * lengths
        part += b"\r\n" + jpeg.getvalue()

        class Handler(http.server.SimpleHTTPRequestHandler):
            def do_GET(self):
                camera.requests.append((self.path, self.headers["Authorization"]))
                if self.path in camera.redirects:
                    self.answer(302, "Location", camera.redirects[self.path])
                elif camera.status != 200:
                    self.answer(camera.status, "WWW-Authenticate", camera.challenge)
                elif self.path.startswith("/stream"):
                    self.answer(200, "Content-Type", "multipart/x-mixed-replace;boundary=frame")
                    while camera.sending and not camera.closed.wait(1 / fps):
                        self.wfile.write(part)
                else:
                    super().do_GET()

            def answer(self, status, *header):
                self.send_response(status)
                self.send_header(*header)
                self.end_headers()

            def log_message(self, *_):
                pass

        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder))
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        self.run(server)
        self.url = f"http{'s' * bool(certificate)}://127.0.0.1:{self.port}"
