"""A real RTSP server, and clips published to it as cameras."""

import itertools
import json
import shlex
import signal
import socket
import subprocess
import threading
import time

import av

from .waiting import wait_until

PASSWORD = "s3cretPW"


def free_port(kind=socket.SOCK_STREAM):
    with socket.socket(type=kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def make_certificate(path, subject="-subj /CN=localhost -addext subjectAltName=IP:127.0.0.1,DNS:localhost"):
    """Self-signed unless `subject` names an authority. Its key lies beside it."""
    request = f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {path.stem}.key"
    subprocess.run(
        shlex.split(f"{request} -out {path.name} {subject}"), cwd=path.parent, check=True, capture_output=True
    )
    return path


class Server:
    """mediamtx. Anyone may read the paths that start with "open"; the others need the user "cam"."""

    def __init__(self, folder, auth="basic", password=PASSWORD):
        self.folder, self.auth, self.password = folder, auth, password
        self.port, self.tls_port = free_port(), free_port()
        self.certificate = self.process = None
        self.log = folder / f"mediamtx-{self.port}.log"
        self.publishers = []
        self.settings = {}

    def url(self, path="open", login=""):
        return f"rtsp://{login}{'@' if login else ''}127.0.0.1:{self.port}/{path}"

    def enable_tls(self, *arguments):
        self.certificate = make_certificate(self.folder / "camera.pem", *arguments)

    def enable(self, protocol):
        """Also serve "hls", "rtmp" or "srt", on the port that is returned."""
        port = free_port(socket.SOCK_DGRAM if protocol == "srt" else socket.SOCK_STREAM)
        self.settings |= {protocol: True, f"{protocol}Address": f"127.0.0.1:{port}"}
        return port

    def start(self):
        rtp_port = free_port(socket.SOCK_DGRAM) & ~1
        settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {
            "rtspTransports": ["tcp", "udp"],
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtpAddress": f"127.0.0.1:{rtp_port}",
            "rtcpAddress": f"127.0.0.1:{rtp_port + 1}",
            "rtspAuthMethods": [self.auth],
            "readTimeout": "60s",
            "authInternalUsers": [
                {"user": "any", "permissions": [{"action": "publish"}, {"action": "read", "path": "~^open"}]},
                {"user": "cam", "pass": self.password, "permissions": [{"action": "read"}]},
            ],
            "paths": {"all_others": {}},
        }
        if self.certificate:
            srtp_port = free_port(socket.SOCK_DGRAM) & ~1
            settings |= {
                "rtspEncryption": "optional",
                "rtspsAddress": f"127.0.0.1:{self.tls_port}",
                "srtpAddress": f"127.0.0.1:{srtp_port}",
                "srtcpAddress": f"127.0.0.1:{srtp_port + 1}",
                "rtspServerKey": "camera.key",
                "rtspServerCert": "camera.pem",
            }
        config = self.log.with_suffix(".yml")
        config.write_text(json.dumps(settings | self.settings))
        with self.log.open("w") as log:
            self.process = subprocess.Popen(["mediamtx", config], cwd=self.folder, stdout=log, stderr=log)
        wait_until(
            lambda: (
                self.count("listener opened") > len(self.settings.keys() & {"hls", "rtmp", "srt"})
                or self.process.poll()
            )
        )
        assert self.process.poll() is None, self.log.read_text()
        return self

    def count(self, words):
        return self.log.read_text().count(words)

    def publish(self, clip, path="open", **options):
        before = self.count(f"is publishing to path '{path}'")
        self.publishers.append(Publisher(clip, self.url(path), **options))
        wait_until(lambda: self.count(f"is publishing to path '{path}'") > before)
        return self.publishers[-1]

    def freeze(self):
        self.process.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
        while self.publishers:
            self.publishers.pop().stop()


class Publisher(threading.Thread):
    """Sends a clip's packets in a loop, at their own speed. `alter` may change a packet's bytes, or drop it."""

    def __init__(self, clip, url, alter=None):
        super().__init__(daemon=True)
        self.clips = itertools.cycle(clip if isinstance(clip, list) else [clip])
        self.url, self.alter = url, alter
        self.stopping = threading.Event()
        self.start()

    def stop(self):
        self.stopping.set()
        self.join()

    def run(self):
        try:
            with av.open(self.url, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as output:
                self.send(output)
        except av.FFmpegError:
            return  # the server was killed

    def send(self, output):
        started, offset, streams = time.monotonic(), 0, None
        for clip in self.clips:
            with av.open(clip) as source:
                streams = streams or [output.add_stream_from_template(stream) for stream in source.streams]
                end = offset
                for packet in source.demux():
                    # Sound from before time 0 would overlap the end of the last round.
                    if packet.dts is None or packet.pts < 0:
                        continue
                    shift = round(offset / float(packet.time_base))
                    packet.pts += shift
                    packet.dts += shift
                    end = max(end, float((packet.pts + packet.duration) * packet.time_base))
                    if self.stopping.wait(started + float(packet.dts * packet.time_base) - time.monotonic()):
                        return
                    if self.alter and self.alter(packet) is False:
                        continue
                    packet.stream = streams[packet.stream_index]
                    output.mux(packet)
                offset = end
